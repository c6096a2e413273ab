//===- CheckEvents.cpp - Waits that no trigger can satisfy ----------------===//

#include "EventChecks.h"
#include "Valuation.h"
#include "croq/Dialect/TileFlow/Transforms/Checks.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_CHECKEVENTS
#include "croq/Dialect/TileFlow/Transforms/Checks.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static LogicalResult checkUsers(EventAllocOp events) {
  auto waits = getUsers<EventWaitOp>(events);
  auto triggers = getUsers<EventTriggerOp>(events);
  if (!events.getReady() && failed(checkHasTrigger(events)))
    return failure();
  for (EventTriggerOp trigger : triggers)
    if (waits.empty() && !trigger.getFutures().empty())
      return emitConflict(trigger,
                          "nothing waits for these loads; wait for " +
                              describeEvent(events) + " before the kernel ends",
                          events, "the event is declared here");
  return success();
}

namespace {
/// How often a thread runs an op.
struct Runs {
  /// Of each loop index around it, innermost first.
  Polys trips, offsets;
  /// Whether a condition at run time may skip some.
  bool isConditional = false;
};

/// Holds all the generations that are waited for against all that complete.
class GenerationCounter {
public:
  GenerationCounter(EventContext &context, EventAllocOp events)
      : context(context), prover(context.prover), events(events) {}

  void check() {
    std::optional<Poly> supply = getSupply();
    if (!supply)
      return;
    for (EventWaitOp wait : getUsers<EventWaitOp>(events)) {
      std::optional<Runs> runs = getRuns(wait);
      if (!runs || runs->isConditional || context.obligations.hasFailed() ||
          context.threads.getControl(wait).mask.none())
        continue;
      Facts premises = getLaunchPremises(prover, context.launch);
      for (const Poly &trips : runs->trips)
        premises.push_back(trips - 1);
      if (wait.getCyclic())
        checkOrders(wait, *runs, *supply, premises);
      else
        require(wait, countPlainWaits(wait), *supply, premises);
    }
  }

private:
  /// Empty if a count varies between threads or iterations.
  std::optional<Runs> getRuns(Operation *op) {
    Runs runs;
    Valuation values(prover);
    Operation *outermost = nullptr;
    for (op = op->getParentOp(); op != context.launch; op = op->getParentOp()) {
      auto loop = dyn_cast<ForeachOp>(op);
      if (isBranch(op))
        runs.isConditional |= !context.threads.evaluate(op->getOperand(0));
      else if (!loop && !isa<ParallelOp>(op))
        return std::nullopt;
      if (!loop)
        continue;
      if (context.threads.getVariance(loop->getOperands()) != Level::Block)
        return std::nullopt;
      outermost = loop;
      for (unsigned dim : llvm::reverse(llvm::seq(loop.getBounds().size()))) {
        LoopRange range(values, loop, dim);
        runs.trips.push_back(range.getTrips(prover));
        runs.offsets.push_back(prover.get(loop.getBody()->getArgument(dim)) -
                               range.start);
      }
    }
    if (prover.hasLeaf(product(runs.trips), [&](AtomId id) {
          return isDefinedIn(prover[id], outermost);
        }))
      return std::nullopt;
    return runs;
  }

  /// The most generations that can complete, in all slots together.
  std::optional<Poly> getSupply() {
    Poly arrivals;
    for (EventTriggerOp trigger : getUsers<EventTriggerOp>(events)) {
      std::optional<Runs> runs = getRuns(trigger);
      // The other blocks of a cluster may have counts of their own.
      if (!runs ||
          (trigger.getCluster() &&
           !isAvailableBefore(prover, product(runs->trips), context.launch)))
        return std::nullopt;
      arrivals += product(runs->trips) * getArrivalWeight(trigger) *
                  getArrivingThreads(context.threads, trigger).count();
    }
    int64_t least =
        *llvm::min_element(getExpectedArrivals(context.threads, events));
    return prover.floorDiv(arrivals, least) +
           (events.getReady() ? events.getType().getSlots() : 0);
  }

  /// Each wait without an order takes a generation of its own.
  Poly countPlainWaits(EventWaitOp one) {
    unsigned thread = context.threads.getControl(one).mask.find_first();
    Poly count;
    for (EventWaitOp wait : getUsers<EventWaitOp>(events))
      if (std::optional<Runs> runs = getRuns(wait);
          runs && !runs->isConditional && !wait.getCyclic() &&
          context.threads.getControl(wait).mask[thread])
        count += product(runs->trips);
    return count;
  }

  /// For orders that count the iterations of the inner loops from a constant.
  void checkOrders(EventWaitOp wait, const Runs &runs, const Poly &supply,
                   Facts premises) {
    Poly first = prover.get(wait.getIndex()), count = 1;
    for (auto [trips, offset] : llvm::zip(runs.trips, runs.offsets)) {
      if (first.getConstant())
        break;
      first = first - offset * count;
      count *= trips;
    }
    if (!first.getConstant())
      return;
    // Once around the ring, they need all earlier generations too.
    if (*first.getConstant() > 0)
      premises.push_back(count - events.getType().getSlots());
    require(wait, first + count, supply, premises);
  }

  void require(EventWaitOp wait, const Poly &demand, const Poly &supply,
               const Facts &premises) {
    Obligation obligation{
        wait.getLoc(),
        {supply - demand},
        "this waits forever: " + AssertOp::escape(describeEvent(events)) +
            " must complete {0} generations, but its triggers complete at most "
            "{1}",
        {demand, supply}};
    for (EventTriggerOp trigger : getUsers<EventTriggerOp>(events))
      obligation.notes.push_back({trigger.getLoc(), "it is triggered here"});
    context.obligations.requireIfKnownBefore(context.launch, obligation,
                                             premises);
  }

  EventContext &context;
  Prover &prover;
  EventAllocOp events;
};
} // namespace

static LogicalResult checkLaunch(LaunchOp launch) {
  SmallVector<EventAllocOp> arrays = collect<EventAllocOp>(launch);
  if (llvm::count_if(arrays, [](EventAllocOp events) {
        return failed(checkUsers(events));
      }))
    return failure();
  if (arrays.empty())
    return success();
  EventContext context(launch);
  LogicalResult hazards = checkEventHazards(context);
  if (failed(checkEventOrder(context)))
    return failure();
  for (EventAllocOp events : arrays)
    if (context.canCount(events))
      GenerationCounter(context, events).check();
  return failure(failed(hazards) || context.obligations.hasFailed());
}

namespace {
struct CheckEventsPass : tileflow::impl::CheckEventsBase<CheckEventsPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(checkLaunch(launch)))
        signalPassFailure();
  }
};
} // namespace
