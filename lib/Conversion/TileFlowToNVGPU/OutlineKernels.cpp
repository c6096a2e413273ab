//===- OutlineKernels.cpp - From launches to gpu.func ---------------------===//

#include "Lowerings.h"
#include "croq/Analysis/Accesses.h"
#include "croq/Conversion/Passes.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"

namespace croq {
#define GEN_PASS_DEF_OUTLINEKERNELS
#include "croq/Conversion/Passes.h.inc"
} // namespace croq

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// An extent of a view or of a buffer follows from the operands of their ops.
static void foldExtents(ModuleOp module) {
  SmallVector<ExtentOp> extents;
  module.walk([&](ExtentOp extent) {
    if (extent.getSpan().getDefiningOp())
      extents.push_back(extent);
  });
  Prover prover;
  for (ExtentOp extent : extents) {
    ImplicitLocOpBuilder builder(extent.getLoc(), extent);
    extent.replaceAllUsesWith(
        IndexEmitter(prover, builder).emit(prover.get(extent.getResult())));
  }
  eraseDeadOps(module);
}

/// The host answers what a kernel asks about a span, once for each question.
static void hoistSpanQueries(LaunchOp launch) {
  DenseMap<std::tuple<OperationName, Value, Attribute>, Operation *> hoisted;
  auto getAnswer = [&](Operation *op) -> Operation *& {
    return hoisted[{op->getName(), op->getOperand(0),
                    op->getPropertiesAsAttribute()}];
  };
  visitUsedValuesDefinedAbove(launch->getRegions(), [&](OpOperand *use) {
    if (auto extent = use->get().getDefiningOp<ExtentOp>())
      getAnswer(extent) = extent;
  });
  launch.walk([&](Operation *op) {
    if (!isa<ExtentOp, StrideOp, OffsetOp, MemoryOp>(op))
      return;
    Operation *&first = getAnswer(op);
    if (!first) {
      first = op;
      op->moveBefore(launch);
      return;
    }
    op->replaceAllUsesWith(first);
    op->erase();
  });
}

/// Returns what the kernel takes as parameters.
static SetVector<Value> sinkConstants(LaunchOp launch) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(launch.getRegion(), captured);
  auto builder = OpBuilder::atBlockBegin(launch.getBody());
  captured.remove_if([&](Value value) {
    if (!matchPattern(value, m_Constant()))
      return false;
    replaceAllUsesInRegionWith(
        value, builder.clone(*value.getDefiningOp())->getResult(0),
        launch.getRegion());
    return true;
  });
  return captured;
}

/// The extents of the fast variant are small but not 0, which narrows what
/// follows from them.
static Interval getParameterRange(Value value, ArrayRef<Value> fastSpans) {
  Prover prover;
  Polys small;
  for (Value span : fastSpans)
    llvm::append_range(small, prover.getShape(span));
  return prover.getRange(prover.substitute(
      prover.get(value), [&](AtomId id) -> std::optional<Poly> {
        if (prover[id].kind != Atom::Extent)
          return std::nullopt;
        bool isSmall = llvm::is_contained(small, Poly::ofTerm({id}));
        return prover.addLeaf(
            {.range = isSmall ? Interval{1, AssumeLayoutOp::kMaxExtent}
                              : Interval{0, INT64_MAX - 1}});
      }));
}

static void describeParameter(gpu::GPUFuncOp kernel, unsigned position,
                              Value value, ArrayRef<Value> fastSpans) {
  Builder builder(kernel.getContext());
  auto set = [&](StringRef name, Attribute attr) {
    kernel.setArgAttr(position, name, attr);
  };
  if (value.getDefiningOp<TensorMapOp>())
    set(TileFlowDialect::kTensorMapAttr, builder.getUnitAttr());
  // These let loads take the read-only path, and move across stores.
  if (auto memory = value.getDefiningOp<MemoryOp>();
      memory && isReadOnly(memory.getSpan())) {
    set(LLVM::LLVMDialect::getNoAliasAttrName(), builder.getUnitAttr());
    set(LLVM::LLVMDialect::getReadonlyAttrName(), builder.getUnitAttr());
  }
  if (!value.getType().isIndex())
    return;
  Interval range = getParameterRange(value, fastSpans);
  if (range.low > INT64_MIN && range.high < INT64_MAX)
    set(LLVM::LLVMDialect::getRangeAttrName(),
        LLVM::ConstantRangeAttr::get(kernel.getContext(),
                                     APInt(64, range.low, true),
                                     APInt(64, range.high + 1, true)));
}

static gpu::GPUFuncOp buildKernel(LaunchOp launch, ArrayRef<Value> parameters) {
  OpBuilder builder(launch.getContext());
  Location loc = launch.getLoc();
  auto kernel = gpu::GPUFuncOp::create(
      builder, loc, launch.getName(),
      builder.getFunctionType(ValueRange(parameters).getTypes(), {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                  builder.getUnitAttr());
  if (std::optional<int64_t> threads = getConstantIntValue(launch.getThreads());
      threads > 0)
    kernel.setKnownBlockSizeAttr(
        builder.getDenseI32ArrayAttr({static_cast<int32_t>(*threads), 1, 1}));

  if (launch.getCluster())
    kernel->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                    builder.getDenseI32ArrayAttr(llvm::to_vector_of<int32_t>(
                        launch.getClusterAttr().asArrayRef())));
  // ptxas ignores setmaxnreg unless it knows the registers at the start.
  launch.walk([&](NVVM::SetMaxRegisterOp) {
    kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    builder.getI32IntegerAttr(1));
  });

  SmallVector<Value> fastSpans;
  for (auto assume : launch->getBlock()->getOps<AssumeLayoutOp>())
    fastSpans.push_back(assume.getBase());
  for (auto [parameter, argument] :
       llvm::zip(parameters, kernel.getArguments())) {
    describeParameter(kernel, argument.getArgNumber(), parameter, fastSpans);
    replaceAllUsesInRegionWith(parameter, argument, launch.getRegion());
  }
  builder.setInsertionPointToStart(&kernel.front());
  SmallVector<Value> indices;
  for (unsigned dim : llvm::seq(launch.getBounds().size()))
    indices.push_back(
        gpu::BlockIdOp::create(builder, loc, static_cast<gpu::Dimension>(dim)));
  IRRewriter(builder).inlineBlockBefore(
      launch.getBody(), gpu::ReturnOp::create(builder, loc), indices);
  return kernel;
}

static gpu::LaunchFuncOp buildLaunchFunc(LaunchOp launch, gpu::GPUFuncOp kernel,
                                         ArrayRef<Value> parameters) {
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  Value one = arith::ConstantIndexOp::create(builder, 1), shared;
  SmallVector<Value> grid(launch.getBounds());
  grid.resize(3, one);
  if (launch.getSharedBytes())
    shared = builder.createOrFold<arith::IndexCastOp>(builder.getI32Type(),
                                                      launch.getSharedBytes());
  return gpu::LaunchFuncOp::create(
      builder, kernel, gpu::KernelDim3{grid[0], grid[1], grid[2]},
      gpu::KernelDim3{launch.getThreads(), one, one}, shared, parameters);
}

static void applyOptions(LaunchOptionsOp options, gpu::GPUFuncOp kernel,
                         gpu::LaunchFuncOp launch) {
  using NVVM::NVVMDialect;
  Builder builder(options);
  if (std::optional<int32_t> count = options.getMaxThreads();
      count && !kernel.getKnownBlockSize())
    kernel->setAttr(NVVMDialect::getMaxntidAttrName(),
                    builder.getDenseI32ArrayAttr({*count, 1, 1}));
  if (std::optional<int32_t> count = options.getMinBlocks())
    kernel->setAttr(NVVMDialect::getMinctasmAttrName(),
                    builder.getI32IntegerAttr(*count));
  if (std::optional<int32_t> count = options.getMaxRegisters())
    kernel->setAttr(NVVMDialect::getMaxnregAttrName(),
                    builder.getI32IntegerAttr(*count));
  if (options.getStream())
    launch.getAsyncObjectMutable().assign(options.getStream());
  if (options.getAsync())
    launch->setAttr(kAsyncAttr, builder.getUnitAttr());
  if (options.getCooperative())
    launch->setAttr(kCooperativeAttr, builder.getUnitAttr());
  options.erase();
}

namespace {
struct OutlineKernelsPass : croq::impl::OutlineKernelsBase<OutlineKernelsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    foldExtents(module);
    SmallVector<LaunchOp> launches;
    module.walk([&](LaunchOp launch) { launches.push_back(launch); });
    Operation *shared = module.lookupSymbol(kSharedMemoryName);
    if (!isa_and_nonnull<memref::GlobalOp>(shared))
      shared = nullptr;
    std::map<Variant, SymbolTable> variants;
    auto builder =
        ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
    for (LaunchOp launch : launches) {
      if (!variants.contains(launch.getVariant())) {
        StringRef name = stringifyVariant(launch.getVariant());
        if (Operation *other = module.lookupSymbol(name)) {
          emitError(other->getLoc()) << "the name '" << name << "' is reserved";
          return signalPassFailure();
        }
        auto kernels = gpu::GPUModuleOp::create(builder, name);
        if (shared)
          kernels.push_back(shared->clone());
        variants.try_emplace(launch.getVariant(), kernels);
        module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                        builder.getUnitAttr());
      }
      // The stream is no parameter of the kernel.
      LaunchOptionsOp options = LaunchOptionsOp::find(launch);
      if (options)
        options->moveBefore(launch);
      hoistSpanQueries(launch);
      SetVector<Value> parameters = sinkConstants(launch);
      gpu::GPUFuncOp kernel = buildKernel(launch, parameters.getArrayRef());
      variants.at(launch.getVariant()).insert(kernel);
      gpu::LaunchFuncOp call =
          buildLaunchFunc(launch, kernel, parameters.getArrayRef());
      launch.erase();
      if (options)
        applyOptions(options, kernel, call);
    }
    if (shared)
      shared->erase();
    module.walk([](AssumeLayoutOp assume) {
      IRRewriter(assume).replaceOp(assume, assume.getBase());
    });
  }
};
} // namespace
