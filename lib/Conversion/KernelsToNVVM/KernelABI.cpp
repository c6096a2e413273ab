//===- KernelABI.cpp - Parameters and device checks -----------------------===//

#include "KernelsToNVVM.h"
#include "croq/Runtime/CAPI.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace croq;
using tileflow::TileFlowDialect;

static constexpr unsigned kGlobalSpace = 1;

/// The first thread to fail claims the record, then writes the values.
static void lowerCheck(tileflow::AssertOp check, int64_t index, Value record,
                       Value firstMessage) {
  ImplicitLocOpBuilder builder(check.getLoc(), check);
  Type i32 = builder.getI32Type(), i64 = builder.getI64Type();
  auto constant = [&](int64_t value) -> Value {
    return LLVM::ConstantOp::create(builder, i32, value);
  };

  auto passed =
      scf::IfOp::create(builder, check.getCondition(), /*withElseRegion=*/true);
  builder.setInsertionPointToStart(passed.elseBlock());
  Value message = LLVM::AddOp::create(builder, firstMessage, constant(index));
  Value exchange = LLVM::AtomicCmpXchgOp::create(
      builder, record, constant(0), message, LLVM::AtomicOrdering::monotonic,
      LLVM::AtomicOrdering::monotonic, /*syncscope=*/"device");

  if (!check.getValues().empty()) {
    Value isFirst = LLVM::ExtractValueOp::create(builder, exchange, 1);
    builder.setInsertionPointToStart(
        scf::IfOp::create(builder, isFirst).thenBlock());
  }
  for (auto [position, value] : llvm::enumerate(check.getValues())) {
    auto byte = static_cast<int32_t>(offsetof(CroqFault, values) +
                                     position * sizeof(int64_t));
    Value slot =
        LLVM::GEPOp::create(builder, record.getType(), builder.getI8Type(),
                            record, ArrayRef<LLVM::GEPArg>{byte});
    LLVM::StoreOp::create(builder, buildCast(builder, i64, value), slot);
  }
  check.erase();
}

static Type convertParameterType(Type type,
                                 const LLVMTypeConverter &converter) {
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return converter.convertType(type);
  FailureOr<unsigned> space = converter.getMemRefAddressSpace(memref);
  if (failed(space) || memref.getRank() != 1 ||
      !memref.getLayout().isIdentity() || !converter.convertType(memref))
    return nullptr;
  return LLVM::LLVMPointerType::get(type.getContext(), *space);
}

/// A memref's size is not passed, and stays undefined.
static Value buildOriginalParameter(ImplicitLocOpBuilder &builder, Type type,
                                    Value value,
                                    const LLVMTypeConverter &converter) {
  if (!isa<MemRefType>(type))
    return buildCast(builder, type, value);
  Location loc = builder.getLoc();
  auto descriptor =
      MemRefDescriptor::poison(builder, loc, converter.convertType(type));
  descriptor.setAllocatedPtr(builder, loc, value);
  descriptor.setAlignedPtr(builder, loc, value);
  descriptor.setConstantOffset(builder, loc, 0);
  descriptor.setConstantStride(builder, loc, 0, 1);
  return buildCast(builder, type, descriptor);
}

static DictionaryAttr convertParameterAttrs(Builder &builder,
                                            DictionaryAttr original) {
  NamedAttrList attrs;
  if (!original)
    return attrs.getDictionary(builder.getContext());
  for (NamedAttribute attr : original)
    if (isa_and_present<LLVM::LLVMDialect>(attr.getNameDialect()))
      attrs.push_back(attr);
  if (original.contains(TileFlowDialect::kTensorMapAttr)) {
    attrs.set(LLVM::LLVMDialect::getByValAttrName(),
              TypeAttr::get(LLVM::LLVMArrayType::get(builder.getI8Type(),
                                                     kTensorMapBytes)));
    attrs.set(LLVM::LLVMDialect::getAlignAttrName(),
              builder.getI64IntegerAttr(kTensorMapAlignment));
    attrs.set(NVVM::NVVMDialect::getGridConstantAttrName(),
              builder.getUnitAttr());
  }
  return attrs.getDictionary(builder.getContext());
}

static void setKernelAttrs(LLVM::LLVMFuncOp function, gpu::GPUFuncOp kernel) {
  Builder builder(function);
  for (NamedAttribute attr : kernel->getDiscardableAttrs())
    if (isa_and_present<NVVM::NVVMDialect>(attr.getNameDialect()))
      function->setAttr(attr.getName(), attr.getValue());
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());

  // Either bound tells ptxas how many registers a thread may have.
  if (DenseI32ArrayAttr threads = kernel.getKnownBlockSizeAttr())
    function->setAttr(NVVM::NVVMDialect::getReqntidAttrName(), threads);
  else if (!function->hasAttr(NVVM::NVVMDialect::getMaxntidAttrName()))
    function->setAttr(
        NVVM::NVVMDialect::getMaxntidAttrName(),
        builder.getDenseI32ArrayAttr({kMaxThreadsPerBlock, 1, 1}));

  SmallVector<DictionaryAttr> parameterAttrs(function.getNumArguments());
  for (auto [index, attrs] : llvm::enumerate(parameterAttrs))
    attrs = convertParameterAttrs(builder, index < kernel.getNumArguments()
                                               ? kernel.getArgAttrDict(index)
                                               : nullptr);
  function.setAllArgAttrs(parameterAttrs);
}

LogicalResult croq::lowerKernelABI(gpu::GPUFuncOp kernel,
                                   const LLVMTypeConverter &converter) {
  if (!kernel.isKernel() || kernel.getNumWorkgroupAttributions() != 0 ||
      kernel.getNumPrivateAttributions() != 0)
    return kernel.emitError("only a kernel with no attributions is supported");

  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
  SmallVector<Type> types;
  for (Type type : kernel.getArgumentTypes()) {
    types.push_back(convertParameterType(type, converter));
    if (!types.back())
      return kernel.emitError("a kernel cannot take ") << type;
  }
  SmallVector<tileflow::AssertOp> checks = getDeviceChecks(kernel);
  if (!checks.empty())
    types.append({builder.getType<LLVM::LLVMPointerType>(kGlobalSpace),
                  builder.getI32Type()});

  auto function = LLVM::LLVMFuncOp::create(
      builder, kernel.getName(),
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  types));
  setKernelAttrs(function, kernel);
  Block *entry = function.addEntryBlock(builder);
  builder.setInsertionPointToStart(entry);
  SmallVector<Value> parameters;
  for (auto [type, value] :
       zip(kernel.getArgumentTypes(), entry->getArguments()))
    parameters.push_back(
        buildOriginalParameter(builder, type, value, converter));

  IRRewriter rewriter(builder);
  rewriter.inlineRegionBefore(kernel.getBody(), function.getBody(),
                              function.end());
  rewriter.mergeBlocks(entry->getNextNode(), entry, parameters);
  kernel.erase();

  ValueRange fault = entry->getArguments().take_back(2);
  for (auto [index, check] : llvm::enumerate(checks))
    lowerCheck(check, static_cast<int64_t>(index), fault[0], fault[1]);
  return success();
}
