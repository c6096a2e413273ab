//===- Warp.cpp - Registers and control flow of 32 threads ----------------===//

#include "Warp.h"

#include "Cluster.h"
#include "Profile.h"

#include <algorithm>
#include <cstring>

namespace croq::sim {

constexpr uint32_t nowhere = UINT32_MAX;

Warp::Warp(Block &block, unsigned index)
    : block(block), kernel(block.getLaunch().kernel), memory(block.getMemory()),
      sanitizer(block.getLaunch().sanitizer), index(index),
      firstActor(block.getRank() * block.getLaunch().getThreadStride() +
                 index * warpSize),
      registers(kernel.registerCount), predicates(kernel.predicateCount),
      wgmmaQueue(memory, registers, index) {}

void Warp::start() {
  unsigned count =
      std::min(warpSize, block.getLaunch().getThreadCount() - getThread(0));
  live = lowBits(count);
  asleep = spinning = atWarpBarrier = pastWarpBarrier = 0;
  clock = longTurns = 0;
  probe.quietLoops = probe.comparisonsLeft = 0;
  positions.fill(0);
  wgmmaQueue.reset();
  registerFences.reset();
  std::memset(registers.data(), poisonByte, registers.size() * sizeof(Lanes));
  std::ranges::fill(predicates, 0);
  for (unsigned lane = 0; lane < count; ++lane) {
    ThreadPosition thread = block.getPosition(getThread(lane));
    for (const auto &[slot, getValue] : kernel.specialRegisters)
      registers[slot][lane] = getValue(thread);
  }
}

uint32_t Warp::resolveShared(const Address &address, unsigned lane) const {
  uint64_t value = resolve(address, lane);
  Space space =
      address.space == Space::Generic ? getSpaceOf(value) : address.space;
  if (space != Space::Shared)
    fault("the address is in ", getName(space), " memory, not shared memory");
  return uint32_t(value);
}

Warp::Location Warp::locateShared(const Address &address, unsigned lane) const {
  uint32_t value = resolveShared(address, lane);
  return {block.getCluster().getBlock(
              memory.findRank(value, address.reachesCluster)),
          dropRank(value)};
}

//===----------------------------------------------------------------------===//
// Scheduling
//===----------------------------------------------------------------------===//

void Warp::moveLanes(LaneMask lanes, uint32_t target) {
  if (lanes == allLanes)
    positions.fill(target);
  else
    forEachLane(lanes, [&](unsigned lane) { positions[lane] = target; });
}

/// Picks the lowest position of a ready lane, and all lanes that are there.
LaneMask Warp::selectLanes(LaneMask ready, uint32_t &nextOccupied) {
  position = nextOccupied = nowhere;
  forEachLane(ready, [&](unsigned lane) {
    position = std::min(position, positions[lane]);
  });
  LaneMask lanes = 0;
  forEachLane(live & ~asleep & ~spinning, [&](unsigned lane) {
    if (positions[lane] == position)
      lanes |= laneBit(lane);
    else if (positions[lane] > position)
      nextOccupied = std::min(nextOccupied, positions[lane]);
  });
  return lanes;
}

/// Returns whether all of `lanes` have gone on together to `position`.
bool Warp::branch(LaneMask lanes, LaneMask taken, uint32_t target) {
  bool spins = target <= position && isInSpin(taken);
  if (taken == lanes && !spins) {
    position = target;
    return true;
  }
  moveLanes(taken, target);
  moveLanes(lanes & ~taken, position + 1);
  if (spins) {
    spinning |= taken;
    spinningSince = probe.changeCount;
  }
  return false;
}

void Warp::fenceWgmma() {
  wgmmaQueue.fence();
  if (getSanitizer() && getSanitizer()->isStrict())
    registerFences.fence(registers.size());
}

void Warp::runProfiled(const Instruction &instruction, Profile &profile) {
  profile.discardAccesses();
  instruction.action(*this, activeLanes);
  // Stalled lanes come again.
  if ((held & resting) != activeLanes)
    profile.finish(instruction);
}

/// Runs `lanes` until they part, wait, meet other lanes or reach the deadline.
void Warp::run(LaneMask lanes, uint32_t nextOccupied, uint64_t deadline) {
  const Instruction *code = kernel.code.data();
  bool isAlone = lanes == (live & ~asleep & ~spinning);
  Profile *profile = block.getLaunch().profile;
  resting &= ~lanes;
  held = 0;
  isInterrupted = false;
  while (position < nextOccupied && clock < deadline) {
    const Instruction &instruction = code[position];
    activeLanes = lanes & read(instruction.guard);
    ++clock;
    if (profile && (activeLanes == 0 || !instruction.action))
      profile->count(instruction);
    if (activeLanes == 0) {
      ++position;
    } else if (!instruction.action) {
      if (!branch(lanes, activeLanes, kernel.labels[instruction.label]))
        return;
      if (!isAlone)
        break;
    } else {
      if (wgmmaQueue.hasPendingRegisters())
        wgmmaQueue.observe(instruction, activeLanes == live);
      if (registerFences.isActive())
        registerFences.observe(instruction);
      if (profile)
        runProfiled(instruction, *profile);
      else
        instruction.action(*this, activeLanes);
      if (isInterrupted) {
        // A stall of all lanes is no progress.
        clock -= (held & resting) == lanes;
        moveLanes(lanes & ~held, position + 1);
        return;
      }
      ++position;
    }
  }
  moveLanes(lanes, position);
}

uint64_t Warp::takeTurn(uint32_t budget) {
  // Letting the other lanes run ahead costs convergence, so it is done rarely.
  constexpr uint32_t turnsBeforeGivingWay = 8;
  uint64_t start = clock, deadline = clock + budget;
  resting = 0;
  try {
    while (true) {
      if (spinningSince != memory.getChangeCount())
        spinning = 0;
      LaneMask ready = live & ~asleep & ~spinning & ~resting;
      if (ready == 0)
        break;
      uint32_t nextOccupied = nowhere;
      LaneMask lanes = selectLanes(ready, nextOccupied);
      run(lanes, nextOccupied, deadline);
      if (clock < deadline)
        continue;
      if (deadline == start + budget && ++longTurns % turnsBeforeGivingWay != 0)
        break;
      resting |= lanes;
      deadline = clock + budget;
      if (clock - start > uint64_t(budget) * warpSize)
        break;
    }
  } catch (const Fault &error) {
    report(error);
  }
  return clock - start;
}

void Warp::report(const Fault &error) const {
  if (error.instruction)
    throw error;
  unsigned lane = currentLane < warpSize ? currentLane : firstLane(activeLanes);
  const Launch &launch = block.getLaunch();
  launch.fail(launch.describe(block.getCluster().getNumber(), getActor(lane)) +
              ": " + error.message);
}

//===----------------------------------------------------------------------===//
// Control
//===----------------------------------------------------------------------===//

void Warp::hold(LaneMask lanes) {
  moveLanes(lanes, position);
  held |= lanes;
  isInterrupted = true;
}

void Warp::jump(LaneMask lanes, uint32_t label) {
  hold(lanes);
  moveLanes(lanes, kernel.labels[label]);
}

void Warp::exit(LaneMask lanes) {
  hold(lanes);
  live &= ~lanes;
  block.getBarriers().noteExit(*this);
  forEachLane(lanes, [&](unsigned lane) {
    block.getCluster().getBarrier().noteExit(firstActor + lane);
  });
}

void Warp::stall(LaneMask lanes, const char *reason) {
  hold(lanes);
  resting |= lanes;
  forEachLane(lanes, [&](unsigned lane) { stallReasons[lane] = reason; });
}

void Warp::sleep(LaneMask lanes) {
  hold(lanes);
  asleep |= lanes;
}

void Warp::wake(LaneMask lanes) {
  // A loop through a barrier lets other warps run, so it is no spin.
  probe.comparisonsLeft = 0;
  asleep &= ~lanes;
  forEachLane(lanes, [&](unsigned lane) { ++positions[lane]; });
}

void Warp::yieldAfterPoll(unsigned lane, uint32_t barrier) {
  polls[lane] = {&getInstruction(), barrier, memory.getChangeCount()};
  resting |= laneBit(lane);
  isInterrupted = true;
}

bool Warp::gather(LaneMask lanes, LaneMask members) {
  if ((members & live & ~lanes) == 0)
    return true;
  probe.comparisonsLeft = 0;
  stall(lanes, "other lanes of the warp");
  return false;
}

LaneMask Warp::getMembers(LaneMask lanes, Operand members) {
  LaneMask all = 0;
  forEachThread(lanes, [&](unsigned lane) {
    auto own = LaneMask(read(members)[lane]);
    if (!hasLane(own, lane))
      fault("the thread is not in its member mask");
    all |= own;
  });
  return all;
}

bool Warp::gather(LaneMask lanes, Operand members) {
  return gather(lanes, getMembers(lanes, members));
}

bool Warp::gatherFullWarp(LaneMask lanes) {
  if (live != allLanes)
    fault("it needs all 32 lanes, but the warp has ", std::popcount(live));
  return gather(lanes);
}

void Warp::synchronize(LaneMask lanes, Operand members) {
  getMembers(lanes, members);
  atWarpBarrier |= lanes & ~pastWarpBarrier;
  forEachLane(lanes & atWarpBarrier, [&](unsigned lane) {
    LaneMask group = LaneMask(read(members)[lane]) & live;
    if ((group & ~atWarpBarrier) != 0)
      return;
    atWarpBarrier &= ~group;
    pastWarpBarrier |= group;
    if (sanitizer)
      sanitizer->getOrdering().synchronizeLanes(firstActor, group);
  });
  LaneMask waiting = lanes & ~pastWarpBarrier;
  pastWarpBarrier &= ~lanes;
  if ((waiting | pastWarpBarrier) != 0)
    probe.comparisonsLeft = 0;
  if (waiting != 0)
    stall(waiting, "other lanes of the warp");
}

//===----------------------------------------------------------------------===//
// Deadlocks
//===----------------------------------------------------------------------===//

bool Warp::matchesProbe(LaneMask lanes) const {
  for (size_t slot = 0; slot < predicates.size(); ++slot)
    if ((predicates[slot] ^ probe.predicates[slot]) & lanes)
      return false;
  for (size_t slot = 0; slot < registers.size(); ++slot) {
    uint64_t difference = 0;
    forEachLane(lanes, [&](unsigned lane) {
      difference |= registers[slot][lane] ^ probe.registers[slot][lane];
    });
    if (difference != 0)
      return false;
  }
  return true;
}

/// Probes after 256, 512, 1024... quiet iterations, so real work pays little.
bool Warp::isInSpin(LaneMask lanes) {
  constexpr uint64_t firstProbe = 256;
  constexpr unsigned comparisonsPerProbe = 4;
  if (probe.changeCount != memory.getChangeCount()) {
    probe.changeCount = memory.getChangeCount();
    probe.quietLoops = probe.comparisonsLeft = 0;
  }
  if (probe.comparisonsLeft != 0 && probe.position == position &&
      probe.lanes == lanes) {
    --probe.comparisonsLeft;
    if (matchesProbe(lanes)) {
      probe.quietLoops = probe.comparisonsLeft = 0;
      return true;
    }
  }
  if (++probe.quietLoops >= firstProbe &&
      std::has_single_bit(probe.quietLoops)) {
    probe.comparisonsLeft = comparisonsPerProbe;
    probe.position = position;
    probe.lanes = lanes;
    probe.registers = registers;
    probe.predicates = predicates;
  }
  return false;
}

std::string Warp::describeWait(unsigned lane) const {
  std::string place = kernel.describe(kernel.code[positions[lane]]);
  if (hasLane(asleep, lane))
    return concat(place, ", waiting for ",
                  block.getBarriers().describeWait(*this, lane));
  const Poll &poll = polls[lane];
  if (poll.instruction && poll.changeCount == memory.getChangeCount())
    return concat(kernel.describe(*poll.instruction), ", waiting for ",
                  block.getMBarriers().describe(poll.barrier));
  if (hasLane(resting & ~spinning, lane) && stallReasons[lane])
    return concat(place, ", waiting for ", stallReasons[lane]);
  return concat(place, ", in a loop that changes no memory");
}

} // namespace croq::sim
