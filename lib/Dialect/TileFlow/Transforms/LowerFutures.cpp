//===- LowerFutures.cpp - From futures to groups and events ---------------===//

#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_LOWERFUTURES
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static Engine getEngine(Operation *op) {
  return isa<MmaOp>(op) ? Engine::Mma
                        : cast<TransferOpInterface>(op).getEngine();
}

static TeamAttr getTeam(Operation *op) {
  return cast<CollectiveOpInterface>(op).getTeamAttr();
}

static bool isImport(Operation *op) {
  auto transfer = dyn_cast<TransferOpInterface>(op);
  return isa<CopyOp, TmaLoadOp>(op) && !transfer.isAsync() &&
         transfer.getSource().getType().isInGlobalMemory() &&
         hasStorage(transfer.getDest(), Storage::Shared);
}

/// Where the wait of a synchronous op goes: after the imports into other
/// buffers that follow it, so that they travel together.
static Operation *findLatestWait(Operation *op) {
  if (!isImport(op))
    return op;
  llvm::SmallDenseSet<Value> buffers{getRootSpan(op->getOperand(1))};
  Operation *last = op;
  for (Operation *next = op->getNextNode(); next && buffers.size() < 16;
       next = next->getNextNode()) {
    if (isImport(next) &&
        buffers.insert(getRootSpan(next->getOperand(1))).second)
      last = next;
    else if (!isMemoryEffectFree(next) && !isa<AllocOp>(next))
      break;
  }
  return last;
}

/// Gives a future and a wait to each op that the hardware runs asynchronously.
static void addFutures(LaunchOp launch) {
  for (Operation *op : collect<Operation *>(launch)) {
    auto mma = dyn_cast<MmaOp>(op);
    auto store = dyn_cast<TmaStoreOp>(op);
    if (!isImport(op) &&
        !(store && !store.getFuture() && !store.getGrouped()) &&
        !(mma && mma.getWarpgroup() && !mma.getFuture() && !mma.getGrouped()))
      continue;
    Operation *last = findLatestWait(op);
    bool isLast = last == op;
    Value data = mma ? mma.getAccumulator() : op->getOperand(1);
    op = setFuture(op, FutureType::get(getEngine(op), getSpanType(data)));
    OpBuilder builder(op->getContext());
    builder.setInsertionPointAfter(isLast ? op : last);
    WaitOp::create(builder, op->getLoc(), op->getResult(0));
  }
}

namespace {
class FutureLowering {
public:
  explicit FutureLowering(LaunchOp launch) : launch(launch) {}

  LogicalResult run() {
    addFutures(launch);
    findOrderedStores();
    SmallVector<std::pair<WaitOp, Operation *>> waits;
    for (WaitOp wait : collect<WaitOp>(launch))
      for (Value future : wait.getFutures())
        waits.push_back({wait, future.getDefiningOp()});
    for (auto [wait, producer] : waits) {
      if (isa<TmaLoadOp>(producer) || !isAsyncInHardware(producer))
        continue;
      OpBuilder builder(producer->getContext());
      builder.setInsertionPointAfter(producer);
      CommitOp::create(builder, producer->getLoc(), getEngine(producer));
    }
    for (auto [wait, producer] : waits) {
      if (!isa<TmaLoadOp>(producer))
        waitForGroup(wait, producer);
      else if (failed(waitForEvent(wait, cast<TmaLoadOp>(producer))))
        return failure();
    }
    for (WaitOp wait : collect<WaitOp>(launch))
      wait.erase();
    for (Operation *producer : llvm::make_second_range(waits))
      if (!isa<TmaLoadOp>(producer))
        isAsyncInHardware(producer) ? makeGrouped(producer)
                                    : setFuture(producer, Type());

    // A load needs the event's address, which may be computed after it.
    for (EventTriggerOp trigger : collect<EventTriggerOp>(launch))
      for (Value future : trigger.getFutures())
        future.getDefiningOp()->moveBefore(trigger);
    return success();
  }

private:
  static bool isAsyncInHardware(Operation *op) {
    return !isa<MmaOp>(op) || cast<MmaOp>(op).getWarpgroup();
  }

  /// A TMA store that nothing else in the kernel meets only has to be done
  /// reading.
  void findOrderedStores() {
    Prover prover;
    OverlapAnalysis overlaps(prover);
    SmallVector<Access> accesses = getNestedAccesses(launch);
    for (TmaStoreOp store : collect<TmaStoreOp>(launch)) {
      Access write{store, store.getDest(), true};
      if (llvm::any_of(accesses,
                       [&](const Access &other) {
                         return other.op != store &&
                                overlaps.mayAlias(write.getRoot(),
                                                  other.getRoot());
                       }) ||
          llvm::any_of(getLoops(store), [&](Operation *loop) {
            return overlaps.mayOverlap(write, write, loop);
          }))
        orderedStores.insert(store);
    }
  }

  /// Commits that may be skipped do not count, so the wait errs on the long
  /// side.
  static int64_t countLaterGroups(Operation *producer, Operation *wait) {
    Operation *end = producer->getBlock()->findAncestorOpInBlock(*wait);
    int64_t count = -1;
    for (Operation *op = producer; op != end; op = op->getNextNode())
      if (auto commit = dyn_cast<CommitOp>(op))
        count += commit.getEngine() == getEngine(producer);
    return count;
  }

  /// Groups complete in order, so the wait for a later copy covers an earlier
  /// one, and one barrier then serves both.
  static WaitGroupOp findCoveringWait(WaitOp wait, Operation *producer) {
    if (getEngine(producer) != Engine::Dma ||
        wait->getBlock() != producer->getBlock())
      return nullptr;
    int64_t laterGroups = -1;
    for (Operation *op = producer; op != wait; op = op->getNextNode()) {
      if (auto commit = dyn_cast<CommitOp>(op))
        laterGroups += commit.getEngine() == Engine::Dma;
      if (auto earlier = dyn_cast<WaitGroupOp>(op);
          earlier && earlier.getEngine() == Engine::Dma &&
          earlier.getTeamAttr() == getTeam(producer) &&
          earlier.getPendingAttr().getInt() <= laterGroups)
        return earlier;
    }
    return nullptr;
  }

  void waitForGroup(WaitOp wait, Operation *producer) {
    if (!isAsyncInHardware(producer))
      return;
    SmallVector<Value> reads, writes;
    if (auto mma = dyn_cast<MmaOp>(producer)) {
      reads = {mma.getA(), mma.getB()};
      writes = {mma.getAccumulator()};
    } else {
      reads = {producer->getOperand(0)};
      if (!isa<TmaStoreOp>(producer) || orderedStores.contains(producer))
        writes = {producer->getOperand(1)};
    }
    if (WaitGroupOp earlier = findCoveringWait(wait, producer)) {
      earlier.getReadsMutable().append(reads);
      earlier.getWritesMutable().append(writes);
      return;
    }
    OpBuilder builder(wait);
    WaitGroupOp::create(builder, wait.getLoc(), getEngine(producer),
                        countLaterGroups(producer, wait), reads, writes,
                        getTeam(producer));
  }

  /// Each team gets an event of its own.
  LogicalResult waitForEvent(WaitOp wait, TmaLoadOp load) {
    TeamAttr team = load.getTeamAttr();
    Prover prover;
    Poly slot = team.getWidth() == 0 ? 0
                                     : prover.floorDiv(prover.getThreadId(load),
                                                       team.getWidth());
    int64_t slots = prover.getRange(slot).high + 1;
    if (slots > EventType::kMaxSlots)
      return emitError(load.getLoc())
             << "at most " << EventType::kMaxSlots
             << " threads can each issue a TMA load of their own";
    auto builder =
        ImplicitLocOpBuilder::atBlockBegin(load.getLoc(), launch.getBody());
    Value events = EventAllocOp::create(
        builder, EventType::get(load.getContext(), slots), nullptr, nullptr,
        builder.getDenseI64ArrayAttr(SmallVector<int64_t>(slots, 1)), nullptr);
    builder.setInsertionPointAfter(load);
    Value index = IndexEmitter(prover, builder).emit(slot);
    EventTriggerOp::create(builder, events, index, false, load.getFuture(),
                           team);
    builder.setInsertionPoint(wait);
    EventWaitOp::create(builder, wait.getLoc(), events, index, false);
    return success();
  }

  LaunchOp launch;
  DenseSet<Operation *> orderedStores;
};
} // namespace

namespace {
struct LowerFuturesPass : tileflow::impl::LowerFuturesBase<LowerFuturesPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(FutureLowering(launch).run()))
        return signalPassFailure();
  }
};
} // namespace
