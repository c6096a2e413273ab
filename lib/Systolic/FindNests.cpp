//===- FindNests.cpp - Which loops a request is about ---------------------===//

#include "Band.h"
#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;
using namespace croq;
using namespace croq::systolic;
using namespace croq::tileflow;

/// Bounds the time of the dependence analysis.
constexpr size_t kMaxLoops = 8;

static bool isCountedLoop(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  return isa<ForeachOp>(op) || (loop && !loop.getUnsignedCmp() &&
                                loop.getInductionVar().getType().isIndex());
}

ValueRange systolic::getIndices(Operation *loop) {
  ValueRange arguments = loop->getRegion(0).getArguments();
  return isa<ForeachOp>(loop) ? arguments : arguments.take_front();
}

static size_t countIndices(const LoopChain &chain) {
  return llvm::sum_of(llvm::map_range(
      chain, [](Operation *loop) { return getIndices(loop).size(); }));
}

/// The loop whose index `request` names, or null.
static Operation *getUnfoldedLoop(UnfoldOp request) {
  Operation *owner = request.getIndex().getParentBlock()->getParentOp();
  return isCountedLoop(owner) &&
                 llvm::is_contained(getIndices(owner), request.getIndex())
             ? owner
             : nullptr;
}

/// A loop that only works on a PE's own variables can stay as it is.
static bool needsMapping(Operation *op) {
  return op
      ->walk([](Operation *nested) {
        return isa<UnfoldOp>(nested) || !getAccesses(nested).empty()
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// The loop that the nest goes on with inside `loop`, or null.
static Operation *getOnlyInnerLoop(Operation *loop) {
  auto inner = llvm::filter_to_vector(
      llvm::make_pointer_range(loop->getRegion(0).front()),
      [](Operation *op) { return isCountedLoop(op) && needsMapping(op); });
  return inner.size() == 1 ? inner.front() : nullptr;
}

/// Whether a bound of a loop in `chain` depends on what `outer` loads.
static bool hasLoadedBound(const LoopChain &chain, Operation *outer) {
  BackwardSliceOptions options;
  options.inclusive = options.omitBlockArguments = true;
  options.filter = [&](Operation *op) { return outer->isProperAncestor(op); };
  SetVector<Operation *> slice;
  for (Operation *loop : chain)
    for (Value operand : loop->getOperands())
      if (operand.getType().isIndex())
        (void)getBackwardSlice(operand, &slice, options);
  return !llvm::all_of(slice, [](Operation *op) {
    return op->getNumRegions() == 0 && isMemoryEffectFree(op);
  });
}

/// Whether the PEs could take over what `outer` does around `inner`.
static bool holdsOnlyElementCode(Operation *outer, Operation *inner) {
  return !outer->getRegion(0)
              .walk<WalkOrder::PreOrder>([&](Operation *op) {
                if (op == inner)
                  return WalkResult::skip();
                bool isSimple =
                    isa<LoadOp, StoreOp, ToOp, AssertOp, scf::IfOp,
                        memref::AllocaOp, memref::LoadOp, memref::StoreOp>(
                        op) ||
                    (op->getNumRegions() == 0 && isMemoryEffectFree(op));
                bool isPrivate = llvm::any_of(op->getOperands(), [](Value v) {
                  return hasStorage(v, Storage::Local) || isFragment(v);
                });
                return isSimple && !isPrivate ? WalkResult::advance()
                                              : WalkResult::interrupt();
              })
              .wasInterrupted();
}

/// Loops of one index each join the nest as far out as they can. A `foreach`
/// with a suffix says where its nest starts, unless that leaves it no time.
static bool shouldJoin(const LoopChain &chain) {
  Operation *outer = chain.front()->getParentOp();
  if (!isCountedLoop(outer) ||
      countIndices(chain) + getIndices(outer).size() > kMaxLoops)
    return false;
  if (auto loop = dyn_cast<ForeachOp>(outer))
    if (loop.getPipeline() ||
        countIndices(chain) > collect<UnfoldOp>(chain.front()).size())
      return false;
  return holdsOnlyElementCode(outer, chain.front()) &&
         !hasLoadedBound(chain, outer);
}

static LogicalResult checkChain(const LoopChain &chain) {
  DenseSet<Value> unfolded;
  for (UnfoldOp request : collect<UnfoldOp>(chain.front())) {
    if (!llvm::is_contained(chain, getUnfoldedLoop(request)))
      return emitConflict(request,
                          "unfolded loops must form one nest, with one loop "
                          "directly inside each",
                          chain.front(), "the nest starts here");
    if (!unfolded.insert(request.getIndex()).second)
      return emitError(request.getLoc(), "this loop is unfolded twice");
    if (unfolded.size() > 2)
      return emitError(request.getLoc(),
                       "an array of PEs has at most two dimensions");
  }
  for (ToOp request : collect<ToOp>(chain.front()))
    if (request.getAlong() && !unfolded.contains(request.getAlong()))
      return emitError(request.getLoc(),
                       "a buffer is forwarded only along an unfolded loop");
  for (Operation *loop : chain)
    if (isa<ForeachOp>(loop) && cast<ForeachOp>(loop).getPipeline())
      return emitError(loop->getLoc(),
                       "a loop of an unfolded nest cannot be pipelined");
  if (countIndices(chain) > kMaxLoops)
    return emitError(chain.front()->getLoc())
           << "an unfolded nest has at most " << kMaxLoops << " loops";
  return success();
}

/// An outermost level without a name is one of blocks if it holds another.
static LogicalResult checkLevel(Operation *nest) {
  auto parallel = nest->getParentOfType<ParallelOp>();
  if (!parallel || parallel.getLevel() == Level::Block)
    return success();
  auto outer = parallel->getParentOfType<ParallelOp>();
  if (parallel.getLevel() == Level::Auto &&
      (outer ? outer.getLevel() == Level::Cluster
             : collect<ParallelOp>(parallel).size() > 1))
    return success();
  return emitConflict(nest,
                      "the PEs are a block's threads, so an unfolded nest "
                      "stands on the host or at the level of blocks",
                      parallel, "this level is not ': block'");
}

FailureOr<SmallVector<LoopChain>> systolic::findNests(func::FuncOp function) {
  SetVector<Operation *> unfolded;
  for (UnfoldOp request : collect<UnfoldOp>(function)) {
    if (!getUnfoldedLoop(request))
      return emitError(request.getLoc(),
                       "only the index of a loop can be unfolded");
    unfolded.insert(getUnfoldedLoop(request));
  }

  SmallVector<LoopChain> nests;
  DenseSet<Operation *> claimed;
  bool isValid = true;
  function.walk<WalkOrder::PreOrder>([&](Operation *loop) {
    if (!unfolded.contains(loop))
      return WalkResult::advance();
    LoopChain &chain = nests.emplace_back(LoopChain{loop});
    while (Operation *inner = getOnlyInnerLoop(chain.back()))
      chain.push_back(inner);
    while (shouldJoin(chain))
      chain.insert(chain.begin(), chain.front()->getParentOp());
    isValid &= succeeded(checkChain(chain)) && succeeded(checkLevel(loop));
    claimed.insert_range(collect<ToOp>(chain.front()));
    return WalkResult::skip();
  });
  for (ToOp request : collect<ToOp>(function))
    if (!claimed.contains(request))
      return emitError(request.getLoc(),
                       "'to' needs a loop of its nest to be unfolded");
  if (!isValid)
    return failure();
  return nests;
}
