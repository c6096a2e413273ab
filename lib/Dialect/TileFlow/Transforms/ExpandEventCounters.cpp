//===- ExpandEventCounters.cpp - Global and local events ------------------===//

#include "Arrivals.h"
#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_EXPANDEVENTCOUNTERS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
/// Counts the triggers of each slot in the events' storage, and the waits in
/// memory of the waiter's own.
class CounterExpansion {
public:
  explicit CounterExpansion(EventCountersOp events)
      : events(events), builder(events.getLoc(), events) {}

  LogicalResult run() {
    auto launch = events->getParentOfType<LaunchOp>();
    if (!isGlobal() && !launch)
      return emitError(events.getLoc(),
                       "a local event can only be inside a 'parallel'");
    if (!events.getReady() && failed(checkHasTrigger(events)))
      return failure();
    if (isGlobal() && launch)
      builder.setInsertionPoint(launch);
    triggered = allocateCounts(events.getStorage());
    for (Operation *user : llvm::to_vector(events->getUsers())) {
      builder.setLoc(user->getLoc());
      if (auto wait = dyn_cast<EventWaitOp>(user))
        expand(wait);
      else if (failed(expand(cast<EventTriggerOp>(user))))
        return failure();
      user->erase();
    }
    events.erase();
    return success();
  }

private:
  bool isGlobal() { return events.getStorage() == Storage::Global; }
  bool isPolled(Operation *op) { return isGlobal() && isInKernel(op); }

  Value constant(int64_t value) {
    return arith::ConstantIntOp::create(builder, value, 64);
  }

  Value allocateCounts(Storage storage) {
    Value counts = buildAlloc(
        builder, builder.getLoc(), storage, builder.getI64Type(),
        {builder.getIndexAttr(events.getType().getSlots())}, events.getName());
    FillOp::create(builder, constant(0), counts);
    return counts;
  }

  /// Each kernel counts its waits for a global event from 0.
  Value getWaitCounts(EventWaitOp wait) {
    auto launch = wait->getParentOfType<LaunchOp>();
    Value &counts = waited[launch];
    if (counts)
      return counts;
    if (launch && !launch->isAncestor(events))
      builder.setInsertionPointToStart(launch.getBody());
    else
      builder.setInsertionPoint(events);
    return counts = allocateCounts(launch ? Storage::Local : Storage::Global);
  }

  /// Gives the old count.
  Value increment(Value counts, Value slot) {
    Value old = LoadOp::create(builder, builder.getI64Type(), counts, slot);
    StoreOp::create(builder, arith::AddIOp::create(builder, old, constant(1)),
                    counts, slot);
    return old;
  }

  Value addAtomically(Value slot, int64_t amount) {
    return AtomicOp::create(builder, builder.getI64Type(), AtomicKind::Add,
                            constant(amount), triggered, slot, Value(),
                            TeamAttr());
  }

  /// One thread counts or polls for all that `op` stands for.
  void joinThreads(Operation *op) {
    auto parallel = op->getParentOfType<ParallelOp>();
    Level level = parallel ? parallel.getLevel() : Level::Block;
    if (level != Level::Thread)
      BarrierOp::create(builder, level);
  }

  Value buildSlotCount() {
    return arith::ConstantIndexOp::create(builder, events.getType().getSlots());
  }

  template <typename OpT>
  Value buildSlot(OpT op) {
    if (!op.getCyclic())
      return op.getIndex();
    return arith::RemSIOp::create(builder, op.getIndex(), buildSlotCount());
  }

  LogicalResult expand(EventTriggerOp trigger) {
    if (!trigger.getFutures().empty() || trigger.getCluster())
      return emitError(trigger.getLoc(),
                       "only a shared event can be bound to a load, or "
                       "triggered for the cluster");
    builder.setInsertionPoint(trigger);
    if (!isPolled(trigger)) {
      increment(triggered, buildSlot(trigger));
      return success();
    }
    joinThreads(trigger);
    FenceOp::create(builder, /*device=*/true);
    addAtomically(buildSlot(trigger), 1);
    return success();
  }

  /// How many triggers end the wait.
  Value buildGoal(EventWaitOp wait) {
    Value counts = wait.getCyclic() ? Value() : getWaitCounts(wait), generation;
    builder.setInsertionPoint(wait);
    if (counts)
      generation = increment(counts, wait.getIndex());
    else
      generation = arith::IndexCastOp::create(
          builder, builder.getI64Type(),
          arith::DivSIOp::create(builder, wait.getIndex(), buildSlotCount()));
    Value generations = arith::AddIOp::create(builder, generation,
                                              constant(!events.getReady()));
    return arith::MulIOp::create(builder, generations,
                                 constant(events.getArrivalsAttr().getInt()));
  }

  void expand(EventWaitOp wait) {
    Value goal = buildGoal(wait);
    Value slot = buildSlot(wait);
    if (!isPolled(wait)) {
      Value count = LoadOp::create(builder, goal.getType(), triggered, slot);
      AssertOp::create(builder,
                       arith::CmpIOp::create(builder, arith::CmpIPredicate::sge,
                                             count, goal),
                       "this waits forever: '" +
                           AssertOp::escape(events.getName()) +
                           "' has not been triggered",
                       ValueRange());
      return;
    }
    auto loop = scf::WhileOp::create(builder, TypeRange(), ValueRange());
    builder.createBlock(&loop.getBefore());
    Value isEarly = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                                          addAtomically(slot, 0), goal);
    scf::ConditionOp::create(builder, isEarly, ValueRange());
    builder.createBlock(&loop.getAfter());
    scf::YieldOp::create(builder);
    builder.setInsertionPoint(wait);
    FenceOp::create(builder, /*device=*/true);
    joinThreads(wait);
  }

  EventCountersOp events;
  ImplicitLocOpBuilder builder;
  Value triggered;
  /// By launch; null stands for the host.
  DenseMap<Operation *, Value> waited;
};

struct ExpandEventCountersPass
    : tileflow::impl::ExpandEventCountersBase<ExpandEventCountersPass> {
  void runOnOperation() override {
    for (EventCountersOp events : collect<EventCountersOp>(getOperation()))
      if (failed(CounterExpansion(events).run()))
        return signalPassFailure();
  }
};
} // namespace
