//===- Ordering.cpp - What happens before what ----------------------------===//

#include "Ordering.h"

#include <algorithm>
#include <utility>

namespace croq::sim {

static uint32_t get(const Clock::Times &times, size_t index) {
  return index < times.size() ? times[index] : 0;
}

static void raise(Clock::Times &times, size_t index, uint32_t time) {
  if (time <= get(times, index))
    return;
  times.resize(std::max(times.size(), index + 1));
  times[index] = time;
}

static void raise(Clock::Times &times, const Clock::Times &other) {
  times.resize(std::max(times.size(), other.size()));
  std::transform(other.begin(), other.end(), times.begin(), times.begin(),
                 [](uint32_t a, uint32_t b) { return std::max(a, b); });
}

void Clock::join(const Clock &other) {
  raise(done, other.done);
  raise(fenced, other.fenced);
  raise(phases, other.phases);
  earlierClusters = std::max(earlierClusters, other.earlierClusters);
  gridBarriers = std::max(gridBarriers, other.gridBarriers);
}

void Ordering::startCluster(uint32_t number) {
  cluster = number;
  Snapshot nothing = std::make_shared<Clock>();
  for (unsigned thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = {};
    threads[thread].view = {nothing, thread};
  }
  times.assign(threads.size() / warpSize, 1);
  slotCount = 0;
  landings.clear();
  locations = {};
}

//===----------------------------------------------------------------------===//
// Queries
//===----------------------------------------------------------------------===//

bool Ordering::isAmong(const Event &event, const Gathering &released) const {
  return event.channel == Channel::BulkLoads ||
         event.time <=
             get(released.clock.done, getIndex(event.channel, event.thread));
}

bool Ordering::isDoneElsewhere(const Event &event, const Clock &clock) const {
  if (clock.gridBarriers != 0 &&
      isAmong(event,
              grid.arrivals[event.cluster][(clock.gridBarriers - 1) % 2]))
    return true;
  auto found = grid.published.find(event.cluster);
  return event.cluster < clock.earlierClusters &&
         found != grid.published.end() && isAmong(event, found->second);
}

bool Ordering::isDone(const Event &event, unsigned thread) const {
  const View &view = threads[thread].view;
  if (event.cluster != cluster)
    return isDoneElsewhere(event, *view.clock);
  if (event.channel == Channel::BulkLoads) {
    Landing landing = landings[event.time];
    return landing.phaseCount <= get(view.clock->phases, landing.slot);
  }
  if (event.thread == thread &&
      (event.channel == Channel::Program ||
       event.time <= view.done[unsigned(event.channel)]))
    return true;
  return event.time <=
         get(view.clock->done, getIndex(event.channel, event.thread));
}

bool Ordering::isFenced(const Event &event, unsigned thread) const {
  const View &view = threads[thread].view;
  return event.cluster != cluster ||
         (event.thread == thread &&
          event.time <= view.fenced[unsigned(event.channel)]) ||
         event.time <=
             get(view.clock->fenced, getIndex(event.channel, event.thread));
}

bool Ordering::isAwaited(const Event &event) const {
  return event.cluster != cluster ||
         std::ranges::any_of(threads, [&](const Thread &thread) {
           return isDone(event, thread.view.thread);
         });
}

//===----------------------------------------------------------------------===//
// Barriers
//===----------------------------------------------------------------------===//

/// Null if a relaxed operation follows no fence.
const Ordering::View *Ordering::release(unsigned index, Semantics semantics) {
  Thread &thread = threads[index];
  if (!semantics.releases)
    return thread.atFence ? &*thread.atFence : nullptr;
  thread.view.done[unsigned(Channel::Program)] = tick(index);
  return &thread.view;
}

void Ordering::add(const View &view, Gathering &gathering) const {
  Clock &clock = gathering.clock;
  if (gathering.lastJoined != view.clock) {
    clock.join(*view.clock);
    gathering.lastJoined = view.clock;
  }
  for (unsigned channel = 0; channel < timedChannels; ++channel) {
    size_t index = getIndex(Channel(channel), view.thread);
    raise(clock.done, index, view.done[channel]);
    if (channel < genericChannels)
      raise(clock.fenced, index, view.fenced[channel]);
  }
}

Snapshot Ordering::flatten(const View &view) const {
  Gathering gathering;
  add(view, gathering);
  return finish(gathering);
}

Snapshot Ordering::join(const Snapshot &first, const Snapshot &second) {
  if (!first || first == second)
    return second;
  if (lastJoin.first != first || lastJoin.second != second) {
    auto result = std::make_shared<Clock>(*first);
    result->join(*second);
    lastJoin = {first, second, std::move(result)};
  }
  return lastJoin.result;
}

void Ordering::arrive(unsigned thread, Gathering &gathering,
                      Semantics semantics) {
  if (const View *view = release(thread, semantics))
    add(*view, gathering);
}

Snapshot Ordering::finish(Gathering &gathering) {
  return std::make_shared<Clock>(std::exchange(gathering, {}).clock);
}

void Ordering::acquire(unsigned index, const Snapshot &snapshot,
                       Semantics semantics) {
  Thread &thread = threads[index];
  Snapshot &known = semantics.acquires ? thread.view.clock : thread.observed;
  if (snapshot)
    known = join(known, snapshot);
}

void Ordering::synchronizeLanes(unsigned firstThread, LaneMask lanes) {
  Gathering gathering;
  forEachLane(lanes,
              [&](unsigned lane) { arrive(firstThread + lane, gathering); });
  Snapshot all = finish(gathering);
  forEachLane(lanes, [&](unsigned lane) {
    threads[firstThread + lane].view.clock = all;
  });
}

//===----------------------------------------------------------------------===//
// Asynchronous work
//===----------------------------------------------------------------------===//

Phases Ordering::createPhases() {
  Phases phases;
  phases.slot = slotCount++;
  return phases;
}

void Ordering::completePhase(Phases &phases) {
  raise(phases.arrivals.clock.phases, phases.slot, ++phases.count);
  phases.completed = std::make_shared<Clock>(phases.arrivals.clock);
}

void Ordering::completeCopies(unsigned thread, uint32_t time, Phases &phases) {
  raise(phases.arrivals.clock.done, getIndex(Channel::Copies, thread), time);
}

uint32_t Ordering::createTicket() {
  landings.emplace_back();
  return landings.size() - 1;
}

void Ordering::completeLoad(uint32_t ticket, const Phases &phases) {
  landings[ticket] = {phases.slot, phases.count + 1};
}

void Ordering::commit(unsigned thread, Channel channel) {
  threads[thread].commits[unsigned(channel)].push_back(tick(thread));
}

void Ordering::wait(unsigned index, Channel channel, uint64_t pendingGroups) {
  bool waitsForWrites = channel == Channel::BulkWrites;
  if (waitsForWrites)
    wait(index, Channel::BulkReads, pendingGroups);
  Thread &thread = threads[index];
  const Clock::Times &commits =
      thread.commits[unsigned(waitsForWrites ? Channel::BulkReads : channel)];
  uint32_t &done = thread.view.done[unsigned(channel)];
  if (pendingGroups < commits.size())
    done = std::max(done, commits[commits.size() - 1 - pendingGroups]);
}

//===----------------------------------------------------------------------===//
// Atomics and fences
//===----------------------------------------------------------------------===//

void Ordering::observe(unsigned thread, const void *location,
                       Semantics semantics) {
  if (location == grid.barrier) {
    Clock passed;
    passed.gridBarriers = grid.arrivalCount / grid.blockCount;
    if (passed.gridBarriers <= threads[thread].view.clock->gridBarriers)
      return;
    passed.join(grid.arrivals[cluster][(passed.gridBarriers - 1) % 2].clock);
    return acquire(thread, std::make_shared<Clock>(passed), semantics);
  }
  if (auto found = locations.find(location); found != locations.end())
    acquire(thread, flatten(found->second), semantics);
  auto publisher = grid.lastPublishers.find(location);
  if (!semantics.reachesGrid || publisher == grid.lastPublishers.end())
    return;
  Clock earlier;
  earlier.earlierClusters = publisher->second + 1;
  if (earlier.earlierClusters > threads[thread].view.clock->earlierClusters)
    acquire(thread, std::make_shared<Clock>(earlier), semantics);
}

void Ordering::publish(unsigned thread, const void *location,
                       Semantics semantics) {
  const View *view = release(thread, semantics);
  if (location == grid.barrier) {
    uint64_t number = grid.arrivalCount++ / grid.blockCount;
    if (view)
      add(*view, grid.arrivals[cluster][number % 2]);
    return;
  }
  if (!view)
    return;
  auto [entry, isFirst] = locations.try_emplace(location, *view);
  if (!isFirst) {
    Snapshot all = join(flatten(entry->second), view->clock);
    entry->second = *view;
    entry->second.clock = all;
  }
  if (semantics.reachesGrid &&
      (semantics.releases || threads[thread].fenceReachesGrid)) {
    add(*view, grid.published[cluster]);
    grid.lastPublishers[location] = cluster;
  }
}

void Ordering::fence(unsigned index, Semantics semantics) {
  Thread &thread = threads[index];
  if (semantics.acquires)
    acquire(index, std::exchange(thread.observed, {}));
  if (semantics.releases) {
    thread.atFence = *release(index, semantics);
    thread.fenceReachesGrid = semantics.reachesGrid;
  }
}

void Ordering::fenceProxy(unsigned thread) {
  View &view = threads[thread].view;
  view.done[unsigned(Channel::Program)] = tick(thread);
  std::copy_n(view.done.begin(), genericChannels, view.fenced.begin());
  if (lastFence.first != view.clock) {
    auto result = std::make_shared<Clock>(*view.clock);
    result->fenced = result->done;
    result->fenced.resize(genericChannels * threads.size());
    raise(result->fenced, view.clock->fenced);
    lastFence = {view.clock, {}, std::move(result)};
  }
  view.clock = lastFence.result;
}

} // namespace croq::sim
