//===- MBarriers.cpp - A block's mbarrier objects -------------------------===//

#include "MBarriers.h"

#include <cstring>

namespace croq::sim {

constexpr uint64_t marker = 0xfff7'fff5'fff3'fff1;
constexpr int64_t maxCount = (1 << 20) - 1;

static std::string getName(uint32_t address) {
  return "the mbarrier at " + BlockMemory::describeShared(address);
}

uint8_t *MBarriers::getBytes(uint32_t address, AccessKind kind) {
  return memory.access({kind, Space::Shared, address, 8, 8, 0});
}

void MBarriers::initialize(Actor actor, uint32_t address, uint32_t count) {
  if (count < 1 || count > maxCount)
    fault("an mbarrier's count must be from 1 to ", maxCount, ", not ", count);
  uint8_t *bytes = getBytes(address, AccessKind::Write);
  std::memcpy(bytes, &marker, sizeof(marker));
  MBarrier &barrier = barriers[address] = {count, count, 0, 0, {}};
  if (sanitizer) {
    sanitizer->resetMBarrier(actor, bytes, count);
    barrier.history = sanitizer->getOrdering().createPhases();
  }
}

void MBarriers::invalidate(Actor actor, uint32_t address) {
  find(address);
  barriers.erase(address);
  if (sanitizer)
    sanitizer->resetMBarrier(actor, getBytes(address, AccessKind::Write), 0);
}

MBarrier &MBarriers::use(Actor actor, uint32_t address, Channel channel) {
  if (sanitizer)
    sanitizer->useMBarrier(actor, getBytes(address, AccessKind::Update),
                           channel);
  return find(address);
}

MBarrier &MBarriers::find(uint32_t address) {
  const uint8_t *bytes = getBytes(address, AccessKind::Update);
  auto found = barriers.find(address);
  if (found == barriers.end())
    fault(getName(address), " is not initialised");
  if (std::memcmp(bytes, &marker, sizeof(marker)) != 0)
    fault(getName(address), " has been overwritten");
  return found->second;
}

void MBarriers::advance(MBarrier &barrier) {
  memory.noteChange();
  if (barrier.pendingArrivals != 0 || barrier.pendingBytes != 0)
    return;
  ++barrier.phase;
  if (sanitizer)
    Ordering::completePhase(barrier.history);
  barrier.pendingArrivals = barrier.expectedArrivals;
}

void MBarriers::arrive(uint32_t address, int64_t count) {
  MBarrier &barrier = find(address);
  if (count > barrier.pendingArrivals)
    fault("too many arrivals: ", count, " more at ", describe(address));
  barrier.pendingArrivals -= count;
  advance(barrier);
}

void MBarriers::drop(uint32_t address, uint32_t count) {
  find(address).expectedArrivals -= count;
}

void MBarriers::addPendingBytes(uint32_t address, int64_t bytes) {
  MBarrier &barrier = find(address);
  barrier.pendingBytes += bytes;
  if (std::abs(barrier.pendingBytes) > maxCount)
    fault("more than ", maxCount, " bytes are pending at ", describe(address));
  advance(barrier);
}

std::string MBarriers::describe(uint32_t address) const {
  auto found = barriers.find(address);
  if (found == barriers.end())
    return getName(address);
  const MBarrier &barrier = found->second;
  return concat(getName(address), ", whose phase ", barrier.phase, " lacks ",
                barrier.pendingArrivals, " of ", barrier.expectedArrivals,
                " arrivals and ", barrier.pendingBytes, " bytes");
}

} // namespace croq::sim
