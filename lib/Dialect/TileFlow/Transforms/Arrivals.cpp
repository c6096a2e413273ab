//===- Arrivals.cpp - Who arrives at an event -----------------------------===//

#include "Arrivals.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

BitVector tileflow::getArrivingThreads(ThreadAnalysis &threads,
                                       EventTriggerOp trigger) {
  TeamAttr team = trigger.getTeamAttr();
  if (!team)
    team = threads.getTeam(trigger,
                           trigger.getFutures().empty()
                               ? Level::Thread
                               : threads.getVariance(trigger->getOperands()));
  BitVector arriving = threads.getControl(trigger).mask;
  for (int64_t thread : llvm::seq(arriving.size()))
    if ((team.getWidth() == 0 ? thread : thread % team.getWidth()) !=
        team.getFirst())
      arriving.reset(thread);
  return arriving;
}

int64_t tileflow::getArrivalWeight(EventTriggerOp trigger) {
  return trigger.getCluster()
             ? trigger->getParentOfType<LaunchOp>().getClusterSize()
             : 1;
}

SmallVector<int64_t> tileflow::getExpectedArrivals(ThreadAnalysis &threads,
                                                   EventAllocOp events) {
  if (events.getArrivals())
    return llvm::to_vector(*events.getArrivals());
  int64_t numSlots = events.getType().getSlots(), weight = 1;
  SmallVector<BitVector> arrivals(
      numSlots, BitVector(threads.getThreadCount().value_or(1)));
  for (EventTriggerOp trigger : getUsers<EventTriggerOp>(events)) {
    weight = getArrivalWeight(trigger);
    const auto &slots = threads.evaluate(trigger.getIndex());
    BitVector arriving = getArrivingThreads(threads, trigger);
    if (slots)
      for (unsigned thread : arriving.set_bits())
        arrivals[llvm::mod((*slots)[thread], numSlots)].set(thread);
    else
      for (BitVector &slot : arrivals)
        slot |= arriving;
  }
  return llvm::map_to_vector(arrivals, [&](const BitVector &arriving) {
    return std::max<int64_t>(arriving.count() * weight, 1);
  });
}

LogicalResult tileflow::checkHasTrigger(Operation *events) {
  if (events->use_empty() ||
      llvm::any_of(events->getUsers(), llvm::IsaPred<EventTriggerOp>))
    return success();
  return emitConflict(*events->user_begin(),
                      "this waits forever: nothing triggers " +
                          describeEvent(events->getResult(0)),
                      events, "the event is declared here");
}

std::string tileflow::describeEvent(Value events) {
  auto name = events.getDefiningOp()->getAttrOfType<StringAttr>("name");
  return name ? "'" + name.str() + "'" : "the event";
}
