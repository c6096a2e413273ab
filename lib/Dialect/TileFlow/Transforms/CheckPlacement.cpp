//===- CheckPlacement.cpp - Where each op may stand -----------------------===//

#include "PassDetail.h"
#include "croq/Analysis/Jumps.h"
#include "croq/Dialect/TileFlow/IR/Origins.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_CHECKPLACEMENT
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Bounds the recursion of the passes that follow views and nested regions.
constexpr unsigned kMaxViewDepth = 64;

static bool isTooWide(Type type) {
  return type.isIntOrFloat() && type.getIntOrFloatBitWidth() > 64;
}

static LogicalResult checkSignature(func::FuncOp function) {
  for (BlockArgument argument : function.getArguments()) {
    auto span = dyn_cast<SpanTypeInterface>(argument.getType());
    if (!span && !argument.getType().isIntOrIndexOrFloat())
      return emitError(argument.getLoc())
             << "a parameter is a span or a scalar, not " << argument.getType();
    if (isTooWide(argument.getType()))
      return emitError(argument.getLoc(), "a scalar has at most 64 bits");
    if (span && !span.isInGlobalMemory())
      return emitError(argument.getLoc()) << "a parameter lives on the host or "
                                             "in global memory, but this is "
                                          << describe(span);
    if (span && (span.getAlignment() != 0 ||
                 llvm::any_of(llvm::seq(span.getRank()), [&](unsigned dim) {
                   return ShapedType::isStatic(span.getStride(dim));
                 })))
      return emitError(argument.getLoc(),
                       "a parameter takes any strides and alignment, and its "
                       "type cannot state them");
  }
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc(), "a function's body must be one block");
  return success();
}

static LogicalResult checkAlloc(AllocOp alloc) {
  bool isGlobal = alloc.getType().isInGlobalMemory();
  if (isGlobal != isInKernel(alloc) || (isGlobal && alloc.getImplicit()))
    return success();
  if (isGlobal)
    return emitError(
        alloc.getLoc(),
        "a buffer inside a 'parallel' must be 'shared' or 'local'; "
        "declare a global one before the 'parallel'");
  return emitError(alloc.getLoc())
         << describe(alloc.getType()) << " can only be inside a 'parallel'";
}

static LogicalResult checkViewDepth(Value span) {
  Location loc = span.getLoc();
  for (unsigned depth = 0; span; span = getParentSpan(span))
    if (++depth > kMaxViewDepth)
      return emitError(loc)
             << "views nest at most " << kMaxViewDepth << " deep";
  return success();
}

/// Other dialects' ops would hide where a span comes from, or what touches it.
static LogicalResult checkForeignOp(Operation *op) {
  if (auto result = dyn_cast<func::ReturnOp>(op)) {
    for (Value value : result.getOperands())
      if (isHandleType(value.getType()) && !value.getDefiningOp<AllocOp>())
        return emitError(op->getLoc(), "only a whole buffer that the function "
                                       "declares can be returned");
    return success();
  }
  if (llvm::any_of(op->getOperandTypes(), isHandleType) ||
      llvm::any_of(op->getResultTypes(), isHandleType))
    return emitError(op->getLoc())
           << "'" << op->getName()
           << "' cannot take or give a span, a view, a future or an event";
  if (llvm::any_of(op->getResultTypes(), isTooWide))
    return emitError(op->getLoc(), "a scalar has at most 64 bits");
  if (op->getNumRegions() != 0 && !isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
    return emitError(op->getLoc())
           << "'" << op->getName() << "' is not supported in a tile program";

  auto store = dyn_cast<memref::StoreOp>(op);
  Operation *variable = store ? store.getMemRef().getDefiningOp() : nullptr;
  if (variable && isInKernel(op) && !isInKernel(variable))
    return emitConflict(op, "a kernel cannot assign to a variable of the host",
                        variable, "the variable is declared here");
  return success();
}

static LogicalResult checkOp(Operation *op) {
  if (!isa<TileFlowDialect>(op->getDialect()))
    return checkForeignOp(op);
  if (auto alloc = dyn_cast<AllocOp>(op))
    return checkAlloc(alloc);
  if (isa<TileOp, SliceOp, ReshapeOp>(op))
    return checkViewDepth(op->getResult(0));
  if (isa<BarrierOp, ProxyFenceOp, EventAllocOp, ApplyOp, ReduceOp, ScanOp,
          CommitOp, WaitGroupOp, AtomicOp, FenceOp, NamedBarrierOp>(op) &&
      !isInKernel(op))
    return emitError(op->getLoc(),
                     "this statement must be inside a 'parallel'");
  if (isa<EventAllocOp>(op))
    for (Operation *parent = op->getParentOp(); isInKernel(parent);
         parent = parent->getParentOp())
      if (!isa<ParallelOp>(parent) && !parent->hasAttr(kEndsThreadsAttr))
        return emitError(op->getLoc(), "an event cannot be declared inside a "
                                       "loop or under a condition");
  auto loop = dyn_cast<ForeachOp>(op);
  if (loop && loop.getPipeline() && !isInKernel(op))
    return emitError(op->getLoc(),
                     "only a loop inside a 'parallel' can be pipelined");
  return success();
}

namespace {
struct CheckPlacementPass
    : tileflow::impl::CheckPlacementBase<CheckPlacementPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    bool isValid = succeeded(checkSignature(function));
    function.getBody().walk<WalkOrder::PreOrder>(
        [&](Operation *op) { isValid &= succeeded(checkOp(op)); });
    if (!isValid || failed(verifyOrigins(function)))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
