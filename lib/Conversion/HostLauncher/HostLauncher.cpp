//===- HostLauncher.cpp - The last step for host code ---------------------===//

#include "HostBuilder.h"
#include "croq/Conversion/Passes.h"
#include "croq/Target/Arch.h"
#include "croq/Target/Signature.h"

#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace croq {
#define GEN_PASS_DEF_CONVERTHOSTTOLAUNCHER
#include "croq/Conversion/Passes.h.inc"
} // namespace croq

using namespace mlir;
using namespace croq;

static LogicalResult checkLaunch(gpu::LaunchFuncOp launch,
                                 HostGlobals &globals) {
  if (!globals.lookupKernel(launch))
    return launch.emitError("can launch only a 'gpu.func'");
  if (!launch.getGridSizeX().getType().isIndex() ||
      !matchPattern(launch.getBlockSizeY(), m_One()) ||
      !matchPattern(launch.getBlockSizeZ(), m_One()))
    return launch.emitError(
        "a launch needs 'index' sizes, and a block of one dimension");
  if (launch.hasClusterSize() || launch.getAsyncToken() ||
      !launch.getAsyncDependencies().empty())
    return launch.emitError("clusters and tokens are not supported");
  if (Value stream = launch.getAsyncObject();
      stream && !stream.getType().isSignlessInteger(64))
    return launch.emitError("a stream must be an i64");
  for (Type type : launch.getKernelOperands().getTypes())
    if (!isDeviceMemRef(type) && !isa<LLVM::LLVMPointerType>(type) &&
        !lookupElementType(type))
      return launch.emitError("a kernel cannot take ") << type;
  return success();
}

/// The host reaches device memory only by copying one element.
static LogicalResult checkDeviceAccess(Operation *op) {
  for (Type type : concat<Type>(llvm::to_vector(op->getOperandTypes()),
                                llvm::to_vector(op->getResultTypes()))) {
    if (!isDeviceMemRef(type))
      continue;
    auto memref = cast<MemRefType>(type);
    if (!isa<memref::LoadOp, memref::StoreOp>(op) || memref.getRank() != 1 ||
        !lookupElementType(memref.getElementType()))
      return op->emitOpError("cannot work on device memory from the host");
  }
  return success();
}

/// Refuses what the patterns would otherwise get wrong, or fail on obscurely.
static LogicalResult checkHostOp(Operation *op, HostGlobals &globals) {
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
    return checkLaunch(launch, globals);
  if (isa_and_present<memref::MemRefDialect>(op->getDialect()))
    return checkDeviceAccess(op);
  if (auto alloc = dyn_cast<tileflow::AllocOp>(op))
    if (!alloc.getType().isInGlobalMemory() || alloc.getLayout())
      return op->emitError(
          "the host can allocate only dense host or global buffers");
  if (isa<CallOpInterface>(op))
    return op->emitError("host code cannot call functions");
  return success();
}

static LogicalResult checkHostCode(func::FuncOp function,
                                   HostGlobals &globals) {
  WalkResult result = function.walk(
      [&](Operation *op) -> WalkResult { return checkHostOp(op, globals); });
  return failure(result.wasInterrupted());
}

/// LLVM has no intrinsic for these, and their expansions lose precision.
static LogicalResult callLibm(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.addIllegalOp<math::CbrtOp, math::ErfOp, math::ErfcOp, math::ExpM1Op,
                      math::Log1pOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  skipKernels(target);
  return applyPartialConversion(module, target, std::move(patterns));
}

static LogicalResult convertHostCode(ModuleOp module) {
  MLIRContext *context = module.getContext();
  LLVMTypeConverter converter(context);
  converter.addConversion([&](Type type) -> std::optional<Type> {
    if (isa<tileflow::SpanTypeInterface>(type) || isDeviceMemRef(type))
      return LLVM::LLVMPointerType::get(context);
    return std::nullopt;
  });
  if (failed(lowerStructuredOps(module)))
    return failure();

  // Out of the module, a function cannot clash with a symbol of the runtime's.
  OwningOpRef<ModuleOp> originals = ModuleOp::create(module.getLoc());
  for (auto function : make_early_inc_range(module.getOps<func::FuncOp>()))
    function->moveBefore(originals->getBody(), originals->end());

  HostGlobals globals(module);
  Signatures signatures{tileflow::getArch(module).name.str(), {}};
  for (auto function : originals->getOps<func::FuncOp>()) {
    if (failed(checkHostCode(function, globals)))
      return failure();
    FailureOr<Signature> signature = buildEntry(function, converter, globals);
    if (failed(signature))
      return failure();
    signatures.functions.push_back(*signature);
  }
  globals.defineSignatures(printSignatures(signatures));
  if (failed(callLibm(module)))
    return failure();

  RewritePatternSet patterns(context);
  populateScalarToLLVMPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateHostPatterns(converter, patterns, globals);
  ConversionTarget target(*context);
  skipKernels(target);
  return convertToLLVM(module, target, std::move(patterns));
}

namespace {
struct ConvertHostToLauncher
    : croq::impl::ConvertHostToLauncherBase<ConvertHostToLauncher> {
  void runOnOperation() override {
    if (failed(convertHostCode(getOperation())))
      signalPassFailure();
  }
};
} // namespace
