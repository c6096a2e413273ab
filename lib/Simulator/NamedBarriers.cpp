//===- NamedBarriers.cpp - The 16 barriers of a block ---------------------===//

#include "NamedBarriers.h"

#include "Warp.h"

namespace croq::sim {

void NamedBarriers::reset(unsigned warpCount) {
  liveWarps = warpCount;
  if (isUsed)
    barriers = {};
  isUsed = false;
}

void NamedBarriers::arrive(uint32_t id, Warp &warp, LaneMask lanes,
                           const Arrival &arrival) {
  if (id >= barriers.size())
    fault("a barrier's number must be below ", barriers.size(), ", not ", id);
  Barrier &barrier = barriers[id];
  if (barrier.arrivedWarps != 0 && barrier.threadCount != 0 &&
      arrival.threadCount != 0 && barrier.threadCount != arrival.threadCount)
    fault("barrier ", id, " is given ", arrival.threadCount,
          " threads here, but ", barrier.threadCount, " by another warp");
  isUsed = true;
  barrier.threadCount = arrival.threadCount;
  warp.sleep(lanes);
  barrier.partial.push_back({&warp, lanes, arrival});
  advance(barrier, warp);
}

void NamedBarriers::noteExit(const Warp &warp) {
  liveWarps -= warp.getLiveLanes() == 0;
  if (isUsed)
    for (Barrier &barrier : barriers)
      advance(barrier, warp);
}

void NamedBarriers::advance(Barrier &barrier, const Warp &warp) {
  LaneMask present = 0;
  for (const Waiter &waiter : barrier.partial)
    if (waiter.warp == &warp)
      present |= waiter.lanes;
  if (present != 0 && present == warp.getLiveLanes()) {
    ++barrier.arrivedWarps;
    warp.order(present, [&](Ordering &ordering, unsigned thread) {
      ordering.arrive(thread, barrier.arrivals);
    });
    std::erase_if(barrier.partial, [&](const Waiter &waiter) {
      if (waiter.warp != &warp)
        return false;
      if (waiter.arrival.kind == Arrival::Arrive)
        waiter.warp->wake(waiter.lanes);
      else
        barrier.waiters.push_back(waiter);
      return true;
    });
  }
  if (barrier.arrivedWarps * warpSize >= getExpectedThreads(barrier))
    release(barrier);
}

void NamedBarriers::release(Barrier &barrier) {
  Snapshot all = isSanitized ? Ordering::finish(barrier.arrivals) : nullptr;
  unsigned voters = 0, ayes = 0;
  for (const Waiter &waiter : barrier.waiters) {
    voters += std::popcount(waiter.lanes);
    ayes += std::popcount(waiter.lanes & waiter.arrival.votes);
  }
  for (const Waiter &waiter : barrier.waiters) {
    const Arrival &arrival = waiter.arrival;
    bool verdict = arrival.kind == Arrival::All ? ayes == voters : ayes != 0;
    if (arrival.kind == Arrival::Count)
      forEachLane(waiter.lanes, [&](unsigned lane) {
        waiter.warp->write(arrival.count)[lane] = ayes;
      });
    else if (arrival.kind != Arrival::Sync)
      waiter.warp->write(arrival.verdict, waiter.lanes, verdict ? allLanes : 0);
    waiter.warp->wake(waiter.lanes);
    waiter.warp->order(waiter.lanes, [&](Ordering &ordering, unsigned thread) {
      ordering.acquire(thread, all);
    });
  }
  barrier.waiters.clear();
  barrier.arrivedWarps = 0;
}

std::string NamedBarriers::describeWait(const Warp &warp, unsigned lane) const {
  for (size_t id = 0; id < barriers.size(); ++id)
    for (const Waiter &waiter : barriers[id].waiters)
      if (waiter.warp == &warp && hasLane(waiter.lanes, lane))
        return concat(
            "barrier ", id, ", which ", barriers[id].arrivedWarps * warpSize,
            " of ", getExpectedThreads(barriers[id]), " threads have reached");
  return "other lanes of the warp";
}

} // namespace croq::sim
