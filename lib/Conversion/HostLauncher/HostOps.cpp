//===- HostOps.cpp - Spans and launches on the host -----------------------===//

#include "HostBuilder.h"
#include "croq/Conversion/PrintToLLVM.h"
#include "croq/Target/Arch.h"
#include "croq/Target/Signature.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;
using Predicate = LLVM::ICmpPredicate;

/// Coordinates are signed 32-bit integers, and a box may overhang the tensor.
static constexpr int64_t kMaxTmaExtent =
    AssumeLayoutOp::kMaxExtent - 2 * kMaxTmaBoxExtent;
static constexpr int64_t kMaxTmaStrideBytes = (int64_t{1} << 40) - 1;

bool croq::isDeviceMemRef(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref && memref.getMemorySpace();
}

static Value compare(HostBuilder &builder, Value value, Predicate predicate,
                     int64_t constant) {
  return LLVM::ICmpOp::create(builder, predicate, value, builder.i64(constant));
}

static Value loadData(HostBuilder &builder, Value span) {
  return builder.load(builder.getPointerType(), builder.dataAddress(span));
}

/// The stride, or `unused` where no two indices differ by it.
static Value loadStrideOr(HostBuilder &builder, Value span, unsigned dim,
                          int64_t unused) {
  Value isUsed = compare(builder, builder.extent(span, dim), Predicate::sgt, 1);
  Value stride = builder.stride(span, dim);
  return LLVM::SelectOp::create(builder, isUsed, stride, builder.i64(unused));
}

Value croq::buildIsAligned(HostBuilder &builder, Value span,
                           SpanTypeInterface type, int64_t alignment) {
  Value bits = LLVM::PtrToIntOp::create(builder, builder.getI64Type(),
                                        loadData(builder, span));
  for (unsigned dim = 0; dim + 1 < type.getRank(); ++dim) {
    Value stride = loadStrideOr(builder, span, dim, 0);
    Value bytes = LLVM::MulOp::create(builder, stride,
                                      builder.i64(type.getElementBytes()));
    bits = LLVM::OrOp::create(builder, bits, bytes);
  }
  Value excess = LLVM::AndOp::create(builder, bits, builder.i64(alignment - 1));
  return compare(builder, excess, Predicate::eq, 0);
}

/// The distance from a span's first element to its lowest one: 0 or less.
static Value buildLowestOffset(HostBuilder &builder, Value span,
                               unsigned rank) {
  Value sum = builder.i64(0);
  for (unsigned dim : llvm::seq(rank)) {
    Value stride = loadStrideOr(builder, span, dim, 0);
    Value backwards = LLVM::SMinOp::create(builder, stride, builder.i64(0));
    Value extent = builder.extent(span, dim);
    Value last = LLVM::SubOp::create(builder, extent, builder.i64(1));
    sum = LLVM::AddOp::create(builder, sum,
                              LLVM::MulOp::create(builder, backwards, last));
  }
  return sum;
}

//===----------------------------------------------------------------------===//
// One function for each op. It returns the op's result, if there is one.
//===----------------------------------------------------------------------===//

static Value lower(HostBuilder &builder, ExtentOp op, ExtentOp::Adaptor in) {
  return builder.extent(in.getSpan(), op.getDim());
}

static Value lower(HostBuilder &builder, StrideOp op, StrideOp::Adaptor in) {
  return builder.stride(in.getSpan(), op.getDim());
}

static Value lower(HostBuilder &builder, OffsetOp op, OffsetOp::Adaptor in) {
  Value lowest = buildLowestOffset(builder, in.getSpan(),
                                   op.getSpan().getType().getRank());
  return LLVM::SubOp::create(builder, builder.i64(0), lowest);
}

static Value lower(HostBuilder &builder, MemoryOp op, MemoryOp::Adaptor in) {
  Value data = loadData(builder, in.getSpan());
  Value lowest = buildLowestOffset(builder, in.getSpan(),
                                   op.getSpan().getType().getRank());
  return LLVM::GEPOp::create(builder, data.getType(),
                             op.getType().getElementType(), data, lowest);
}

static Value lower(HostBuilder &, AssumeLayoutOp, AssumeLayoutOp::Adaptor in) {
  return in.getBase();
}

static Value lower(HostBuilder &builder, HasLayoutOp op,
                   HasLayoutOp::Adaptor in) {
  Value span = in.getSpan();
  SpanTypeInterface type = op.getSpan().getType();
  Value result =
      buildIsAligned(builder, span, type, op.getAlignmentAttr().getInt());
  auto need = [&](Value value, Predicate predicate, int64_t constant) {
    result = LLVM::AndOp::create(builder, result,
                                 compare(builder, value, predicate, constant));
  };
  for (unsigned dim : llvm::seq(type.getRank())) {
    need(builder.extent(span, dim), Predicate::sgt, 0);
    need(builder.extent(span, dim), Predicate::sle, kMaxTmaExtent);
    unsigned last = type.getRank() - 1;
    if (dim == last) {
      need(loadStrideOr(builder, span, dim, 1), Predicate::eq, 1);
      continue;
    }
    // A fast kernel may use TMA, which takes only rows that lie apart.
    int64_t limit = kMaxTmaStrideBytes / type.getElementBytes();
    Value stride = loadStrideOr(builder, span, dim, limit);
    need(stride, Predicate::ule, limit);
    Value row = builder.extent(span, last);
    need(LLVM::SubOp::create(builder, stride, row), Predicate::sge, 0);
  }
  return result;
}

static Value lower(HostBuilder &builder, AllocOp op, AllocOp::Adaptor in) {
  SpanTypeInterface type = op.getType();
  SmallVector<Value> shape;
  auto dynamic = in.getDynamicExtents().begin();
  for (int64_t extent : type.getShape())
    shape.push_back(ShapedType::isDynamic(extent) ? *dynamic++
                                                  : builder.i64(extent));
  Value span = builder.makeSpan(type.getElementType(), shape);
  builder.checkedCall("croqAllocateScratch", {builder.where(), span});
  return span;
}

static Value lower(HostBuilder &builder, TensorMapOp op,
                   TensorMapOp::Adaptor in) {
  Value span =
      builder.makeSpan(op.getSpan().getType().getElementType(), in.getShape());
  Value data = loadData(builder, in.getSpan());
  builder.store(data, builder.dataAddress(span));
  for (auto [dim, stride] : llvm::enumerate(in.getStrides()))
    builder.store(stride, builder.strideAddress(span, dim));
  SmallVector<Value> box;
  for (int64_t extent : op.getBox())
    box.push_back(builder.i64(extent));

  Value map = builder.reserve(sizeof(CroqTensorMap), alignof(CroqTensorMap));
  builder.checkedCall("croqEncodeTensorMap",
                      {builder.where(), builder.string(op.getName()), span,
                       builder.spill(box),
                       builder.i32(op.getSwizzleAttr().getInt()),
                       builder.i32(op.getStore()), map});
  return map;
}

static Value lower(HostBuilder &builder, MultiprocessorsOp,
                   MultiprocessorsOp::Adaptor) {
  Value count = builder.reserve(sizeof(int64_t), alignof(int64_t));
  builder.checkedCall("croqCountMultiprocessors", {count});
  return builder.load(builder.getI64Type(), count);
}

static Value lower(HostBuilder &builder, AssertOp op, AssertOp::Adaptor in) {
  builder.require(in.getCondition(), op.getMessage(), in.getValues());
  return nullptr;
}

static Value lower(HostBuilder &builder, SynchronizeOp,
                   SynchronizeOp::Adaptor) {
  builder.checkedCall("croqSynchronize", {});
  return nullptr;
}

/// What kernels have printed comes first, and nothing stays in C's buffer.
static Value lower(HostBuilder &builder, PrintOp op, PrintOp::Adaptor in) {
  builder.checkedCall("croqSynchronize", {});
  auto callLibc = [&](StringRef name, bool isVariadic, ValueRange arguments) {
    LLVM::CallOp::create(
        builder,
        *LLVM::lookupOrCreateFn(builder, builder.getGlobals().getModule(), name,
                                builder.getPointerType(), builder.getI32Type(),
                                isVariadic),
        arguments);
  };
  callLibc(
      "printf", /*isVariadic=*/true,
      buildPrintfArguments(builder, op, in.getValues(), [&](StringRef text) {
        return builder.string(text);
      }));
  callLibc("fflush", /*isVariadic=*/false, builder.null());
  return nullptr;
}

static Value buildElementAddress(HostBuilder &builder, Type element,
                                 Value memory, ValueRange indices) {
  return LLVM::GEPOp::create(builder, memory.getType(), element, memory,
                             indices);
}

static Value buildByteCount(HostBuilder &builder, Type element) {
  return builder.i64(lookupElementType(element)->bytes);
}

static Value lower(HostBuilder &builder, memref::LoadOp op,
                   memref::LoadOp::Adaptor in) {
  Type type = op.getType();
  Value copy = builder.reserve(sizeof(int64_t), alignof(int64_t));
  builder.checkedCall(
      "croqCopyToHost",
      {copy,
       buildElementAddress(builder, type, in.getMemref(), in.getIndices()),
       buildByteCount(builder, type)});
  return builder.load(type, copy);
}

static Value lower(HostBuilder &builder, memref::StoreOp op,
                   memref::StoreOp::Adaptor in) {
  Type type = op.getValue().getType();
  builder.checkedCall(
      "croqCopyToDevice",
      {buildElementAddress(builder, type, in.getMemref(), in.getIndices()),
       builder.spill(in.getValue()), buildByteCount(builder, type)});
  return nullptr;
}

static Value lower(HostBuilder &builder, gpu::LaunchFuncOp op,
                   gpu::LaunchFuncOp::Adaptor in) {
  gpu::GPUFuncOp kernel = builder.getGlobals().lookupKernel(op);
  SmallVector<Value> pointers;
  for (auto [index, value] : llvm::enumerate(in.getKernelOperands()))
    pointers.push_back(kernel.getArgAttr(index, TileFlowDialect::kTensorMapAttr)
                           ? value
                           : builder.spill(value));
  Value sharedBytes = in.getDynamicSharedMemorySize();
  sharedBytes =
      sharedBytes
          ? LLVM::SExtOp::create(builder, builder.getI64Type(), sharedBytes)
          : builder.i64(0);
  SmallVector<Value> arguments = {
      builder.where(),
      LLVM::AddressOfOp::create(builder,
                                builder.getGlobals().getKernel(kernel)),
      builder.spill({in.getGridSizeX(), in.getGridSizeY(), in.getGridSizeZ()}),
      in.getBlockSizeX(),
      sharedBytes,
      builder.spill(pointers)};
  Value stream = in.getAsyncObject();
  int32_t flags = (stream ? CROQ_LAUNCH_ON_STREAM : 0) |
                  (op->hasAttr(kAsyncAttr) ? CROQ_LAUNCH_ASYNC : 0) |
                  (op->hasAttr(kCooperativeAttr) ? CROQ_LAUNCH_COOPERATIVE : 0);
  if (flags != 0)
    arguments.append({builder.i32(flags),
                      stream ? LLVM::IntToPtrOp::create(
                                   builder, builder.getPointerType(), stream)
                             : builder.null()});
  builder.checkedCall(flags != 0 ? "croqLaunchWith" : "croqLaunch", arguments);
  return nullptr;
}

namespace {
template <typename Op>
class HostLowering : public ConvertOpToLLVMPattern<Op> {
public:
  HostLowering(const LLVMTypeConverter &converter, HostGlobals &globals)
      : ConvertOpToLLVMPattern<Op>(converter, kScalarBenefit + 1),
        globals(globals) {}

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if constexpr (llvm::is_one_of<Op, memref::LoadOp, memref::StoreOp>::value)
      if (!isDeviceMemRef(op.getMemRefType()))
        return failure();
    HostBuilder builder(op.getLoc(), rewriter, globals);
    if (Value result = lower(builder, op, adaptor))
      rewriter.replaceOp(op, result);
    else
      rewriter.eraseOp(op);
    return success();
  }

private:
  HostGlobals &globals;
};
} // namespace

void croq::populateHostPatterns(const LLVMTypeConverter &converter,
                                RewritePatternSet &patterns,
                                HostGlobals &globals) {
  patterns.add<HostLowering<AllocOp>, HostLowering<AssertOp>,
               HostLowering<AssumeLayoutOp>, HostLowering<ExtentOp>,
               HostLowering<HasLayoutOp>, HostLowering<MemoryOp>,
               HostLowering<MultiprocessorsOp>, HostLowering<OffsetOp>,
               HostLowering<PrintOp>, HostLowering<StrideOp>,
               HostLowering<SynchronizeOp>, HostLowering<TensorMapOp>,
               HostLowering<gpu::LaunchFuncOp>, HostLowering<memref::LoadOp>,
               HostLowering<memref::StoreOp>>(converter, globals);
}
