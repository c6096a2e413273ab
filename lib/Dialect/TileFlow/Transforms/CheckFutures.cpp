//===- CheckFutures.cpp - The lifetimes of futures ------------------------===//

#include "Hazards.h"
#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_CHECKFUTURES
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Whether `op` may run other than once for each run of the block `outer`.
static bool isConditional(Operation *op, Block *outer) {
  for (; op->getBlock() != outer; op = op->getParentOp())
    if (!isa<ParallelOp>(op->getParentOp()))
      return true;
  return false;
}

static FailureOr<Operation *> findConsumer(Operation *producer, Value future) {
  if (future.use_empty())
    return emitError(producer->getLoc(),
                     "nothing waits for this asynchronous operation; 'wait' "
                     "for its future, or drop '.async'");
  if (!future.hasOneUse()) {
    SmallVector<Operation *> users(future.getUsers());
    // The newest use comes first.
    std::reverse(users.begin(), users.end());
    return emitConflict(users[1], "this future is consumed twice", users[0],
                        "it is also consumed here");
  }
  Operation *consumer = *future.user_begin();
  if (isConditional(consumer, producer->getBlock()))
    return emitConflict(
        consumer,
        "a future is consumed exactly once, so this cannot be in a "
        "loop or under a condition that the operation is not in; wait outside "
        "it, or declare the future with 'dma.any'",
        producer, "the operation starts here");
  return consumer;
}

/// The accesses of `op`, with those to fragments and local memory.
static SmallVector<Access, 2> getAllAccesses(Operation *op) {
  SmallVector<Access, 2> accesses = getAccesses(op);
  for (Value operand : op->getOperands())
    if ((isFragment(operand) || hasStorage(operand, Storage::Local)) &&
        (hasEffect<MemoryEffects::Read>(op, operand) ||
         hasEffect<MemoryEffects::Write>(op, operand)))
      accesses.push_back(
          {op, operand, hasEffect<MemoryEffects::Write>(op, operand)});
  return accesses;
}

/// The tensor cores keep the multiplications into one accumulator in order.
static bool isChained(const Access &first, const Access &second) {
  auto lhs = dyn_cast<MmaOp>(first.op), rhs = dyn_cast<MmaOp>(second.op);
  return lhs && rhs && lhs.getAccumulator() == first.span &&
         rhs.getAccumulator() == first.span;
}

static LogicalResult checkInFlight(OverlapAnalysis &overlaps,
                                   Operation *producer, Operation *consumer) {
  SmallVector<Access, 2> inFlight = getAllAccesses(producer);
  auto visit = [&](Operation *op) {
    if (op == consumer)
      return WalkResult::interrupt();
    // It names whole arrays, for work that was checked where it started.
    if (isa<WaitGroupOp>(op))
      return WalkResult::advance();
    for (const Access &access : getAllAccesses(op)) {
      for (const Access &pending : inFlight) {
        if ((!pending.isWrite && !access.isWrite) ||
            mayInterleave(pending, access) || isChained(pending, access) ||
            !overlaps.mayOverlap(pending, access))
          continue;
        (void)emitConflict(op,
                           "'" + getSpanName(access.span) + "' is " +
                               (access.isWrite ? "written" : "read") +
                               " while an asynchronous operation may still " +
                               (pending.isWrite ? "write" : "read") +
                               " it; wait first",
                           producer, "the operation starts here");
        consumer = nullptr;
        return WalkResult::interrupt();
      }
    }
    return WalkResult::advance();
  };
  for (Operation *op = producer->getNextNode(); op; op = op->getNextNode())
    if (op->walk<WalkOrder::PreOrder>(visit).wasInterrupted())
      break;
  return success(consumer != nullptr);
}

namespace {
struct CheckFuturesPass : tileflow::impl::CheckFuturesBase<CheckFuturesPass> {
  void runOnOperation() override {
    Prover prover;
    OverlapAnalysis overlaps(prover);
    getOperation().walk([&](Operation *op) {
      for (Value result : op->getResults()) {
        if (!isa<FutureTypeInterface>(result.getType()))
          continue;
        FailureOr<Operation *> consumer = findConsumer(op, result);
        if (failed(consumer) || failed(checkInFlight(overlaps, op, *consumer)))
          signalPassFailure();
      }
    });
    markAllAnalysesPreserved();
  }
};
} // namespace
