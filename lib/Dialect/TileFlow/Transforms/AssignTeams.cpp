//===- AssignTeams.cpp - Who carries out each statement -------------------===//

#include "Arrivals.h"
#include "Planning.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "mlir/Transforms/RegionUtils.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_ASSIGNTEAMS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// The spans that `op` uses, for an `apply` in its body too.
static SetVector<Value> getUsedValues(Operation *op) {
  SetVector<Value> values(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), values);
  return values;
}

static SmallVector<AllocOp> getFragments(Operation *op) {
  SmallVector<AllocOp> fragments;
  if (!isa<StoreOp>(op))
    for (Value value : getUsedValues(op))
      if (isFragment(value))
        fragments.push_back(value.getDefiningOp<AllocOp>());
  return fragments;
}

namespace {
class TeamAssigner {
public:
  explicit TeamAssigner(LaunchOp launch) : launch(launch), threads(launch) {}

  LogicalResult run() {
    SmallVector<CollectiveOpInterface> collectives =
        collect<CollectiveOpInterface>(launch);
    inferFragmentLevels(collectives);
    for (CollectiveOpInterface op : collectives)
      if (!isa<FillOp>(op) && failed(assign(op)))
        return failure();
    // A fill writes each thread's own registers, wherever it stands.
    for (AllocOp alloc : collect<AllocOp>(launch))
      if (isFragment(alloc) && !alloc.getTeam())
        alloc.setTeamAttr(threads.getTeam(alloc, getGroupLevel(alloc)));
    for (FillOp fill : collect<FillOp>(launch))
      fill.setTeamAttr(isFragment(fill.getSpan())
                           ? getFragments(fill)[0].getTeamAttr()
                           : getMemoryTeam(fill));
    for (EventAllocOp events : collect<EventAllocOp>(launch))
      if (failed(countArrivals(events)))
        return failure();
    return success();
  }

private:
  /// Fragments that meet in a statement belong to one level: the finest group
  /// that any of them is declared or used in.
  void inferFragmentLevels(ArrayRef<CollectiveOpInterface> collectives) {
    for (bool changed = true; changed;) {
      changed = false;
      for (CollectiveOpInterface op : collectives) {
        SmallVector<AllocOp> fragments = getFragments(op);
        Level level = getGroupLevel(op);
        for (AllocOp fragment : fragments)
          level = std::max(
              {level, getGroupLevel(fragment), levels.lookup(fragment)});
        for (AllocOp fragment : fragments)
          changed |= std::exchange(levels[fragment], level) != level;
      }
    }
  }

  LogicalResult assign(CollectiveOpInterface op) {
    SmallVector<AllocOp> fragments = getFragments(op);
    if (fragments.empty()) {
      op.setTeamAttr(getMemoryTeam(op));
      return success();
    }
    Level level = levels.lookup(fragments[0]);
    TeamAttr team = threads.getTeam(op, level);
    op.setTeamAttr(team);
    if (!team.isSingleThread())
      for (Value operand : op->getOperands())
        if (threads.getVariance(operand) >
            std::max(level, threads.getControl(op).divergence))
          return emitError(
              op.getLoc(),
              "a fragment is spread over several threads, so the views "
              "in this statement must be the same in all of them");
    for (AllocOp fragment : fragments) {
      if (fragment.getTeam() && fragment.getTeamAttr() != team)
        return emitConflict(
            op,
            "not the same threads reach this statement as hold '" +
                getSpanName(fragment) + "'",
            fragment, "the fragment is declared here");
      fragment.setTeamAttr(team);
    }
    return success();
  }

  TeamAttr getMemoryTeam(Operation *op) {
    SetVector<Value> values = getUsedValues(op);
    Level level = threads.getVariance(values.getArrayRef());
    bool readsLocal = false, writesLocal = false;
    op->walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        if (hasStorage(operand, Storage::Local))
          (hasEffect<MemoryEffects::Write>(nested, operand) ? writesLocal
                                                            : readsLocal) =
              true;
    });
    if (auto trigger = dyn_cast<EventTriggerOp>(op);
        trigger && trigger.getFutures().empty())
      level = Level::Thread;
    // A store belongs to the level that it is written at.
    if (auto parallel = op->getParentOfType<ParallelOp>();
        parallel && isa<StoreOp, AtomicOp, PrintOp>(op))
      level = std::max(level, parallel.getLevel());
    TeamAttr team = threads.getTeam(op, writesLocal ? Level::Thread : level);
    if (team.isSingleThread() || !readsLocal || isa<ApplyOp>(op))
      return team;
    // Only a thread's own copy of local memory is in its reach.
    return TeamAttr::get(op->getContext(), team.getWidth(), team.getFirst(), 1,
                         /*others=*/true);
  }

  /// Where whole warps trigger together, one lane arrives for each.
  void arriveByWarps(ArrayRef<EventTriggerOp> triggers) {
    auto perWarp =
        TeamAttr::get(launch.getContext(), kWarpThreads, 0, 0, false);
    if (threads.getThreadCount().value_or(1) % kWarpThreads != 0 ||
        !llvm::all_of(triggers, [&](EventTriggerOp trigger) {
          return trigger.getFutures().empty() &&
                 threads.getTeam(
                     trigger, std::max(Level::Warp, threads.getVariance(
                                                        trigger.getIndex()))) ==
                     perWarp;
        }))
      return;
    for (EventTriggerOp trigger : triggers) {
      trigger.setTeamAttr(perWarp);
      OpBuilder builder(trigger);
      BarrierOp::create(builder, trigger.getLoc(), Level::Warp);
    }
  }

  LogicalResult countArrivals(EventAllocOp events) {
    SmallVector<EventTriggerOp> triggers = getUsers<EventTriggerOp>(events);
    // One thread issues the loads, so it also arrives for them.
    for (EventTriggerOp trigger : triggers)
      for (Value future : trigger.getFutures())
        future.getDefiningOp<TmaLoadOp>().setTeamAttr(trigger.getTeamAttr());
    if (events.getArrivals())
      return success();
    arriveByWarps(triggers);
    if (!llvm::all_equal(llvm::map_range(triggers, [](EventTriggerOp trigger) {
          return trigger.getCluster();
        })))
      return emitError(
          events.getLoc(),
          "this event is triggered both for the cluster and for the block; "
          "write 'event<N>' to give its arrivals");

    if (!threads.getThreadCount() &&
        llvm::any_of(triggers, [](EventTriggerOp trigger) {
          return trigger.getTeam()->getWidth() != 0;
        })) {
      // Left without a count, the event gets the block's size.
      if (llvm::all_of(triggers, [&](EventTriggerOp trigger) {
            return trigger.getFutures().empty() &&
                   getArrivalWeight(trigger) == 1 &&
                   threads.getControl(trigger).divergence == Level::Block;
          }))
        return success();
      return emitError(events.getLoc(),
                       "cannot count the arrivals of this event, because the "
                       "number of threads is not static; write 'event<N>'");
    }
    events.setArrivals(getExpectedArrivals(threads, events));
    return success();
  }

  LaunchOp launch;
  ThreadAnalysis threads;
  DenseMap<Operation *, Level> levels;
};
} // namespace

LogicalResult tileflow::assignTeams(LaunchOp launch) {
  return TeamAssigner(launch).run();
}

namespace {
struct AssignTeamsPass : tileflow::impl::AssignTeamsBase<AssignTeamsPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(assignTeams(launch)))
        return signalPassFailure();
  }
};
} // namespace
