//===- Block.cpp - The warps of a block and what they share ---------------===//

#include "Block.h"

#include "Grid.h"

#include <algorithm>

namespace croq::sim {

/// Ends a loop that waits in a way that the spin probe cannot prove endless.
constexpr uint64_t maxQuietInstructions = uint64_t(1) << 28;

Block::Block(const Launch &launch, Grid &grid)
    : launch(launch), grid(grid), memory(launch),
      mbarriers(memory, launch.sanitizer), barriers(launch.sanitizer),
      copies(memory, mbarriers, launch) {
  for (unsigned thread = 0; thread < launch.getThreadCount(); ++thread) {
    threadIndices.push_back(delinearize(thread, launch.shape.block));
    if (thread % warpSize == 0)
      warps.emplace_back(*this, thread / warpSize);
  }
}

uint32_t Block::getInitialRegisters() const {
  constexpr uint64_t registerFile = 65536;
  const syntax::LaunchBounds &bounds = launch.kernel.bounds;
  uint64_t share = registerFile / (warps.size() * warpSize * bounds.minBlocks);
  return std::min<uint64_t>(share / 8 * 8, alignTo(bounds.maxRegisters, 8));
}

void Block::start(uint64_t number) {
  cluster = number;
  if (launch.sanitizer)
    launch.sanitizer->startCluster(number, memory.getShared());
  blockIndex = delinearize(number, launch.shape.grid);
  memory.reset();
  mbarriers.reset();
  barriers.reset(warps.size());
  copies.reset();
  memory.noteChange();
  for (Warp &warp : warps) {
    warp.start();
    warp.registerAllowance = getInitialRegisters();
  }
  if (launch.seed) {
    std::seed_seq seeds = {*launch.seed, *launch.seed >> 32, number};
    random.seed(seeds);
  }
}

/// Long turns let one warp get far ahead, which exposes missing barriers.
uint64_t Block::runRound() {
  constexpr uint32_t budget = 1 << 14;
  uint64_t completed = 0;
  for (Warp &warp : warps)
    completed += warp.takeTurn(budget);
  return completed;
}

uint64_t Block::runRandomRound() {
  uint64_t completed = 0;
  for (size_t turn = 0; turn < warps.size(); ++turn) {
    Warp &warp = warps[random() % warps.size()];
    completed += warp.takeTurn(1u << random() % 10);
    copies.completeAtRandom(warp.getIndex(), random);
    if (random() % 4 == 0)
      warp.getWgmmaQueue().compute(UINT64_MAX);
  }
  // Only a round of all warps shows that none can run.
  return completed != 0 ? completed : runRound();
}

/// Returns whether spinning lanes may now find memory changed.
bool Block::waitForChange(bool mayReadMemory) {
  if (copies.completeAll())
    return true;
  if (!mayReadMemory)
    return false;
  bool hasChanged = announcedChanges != memory.getChangeCount();
  announcedChanges = memory.getChangeCount();
  if (!grid.waitForChange(gridVersion, hasChanged))
    return false;
  for (Warp &warp : warps)
    warp.retrySpinning();
  return true;
}

void Block::runToEnd(uint64_t number) {
  uint64_t quietInstructions = 0;
  while (std::ranges::any_of(warps, &Warp::getLiveLanes)) {
    if (grid.hasFailedBefore(number))
      return;
    uint64_t changes = memory.getChangeCount();
    uint64_t completed = launch.seed ? runRandomRound() : runRound();
    if (completed == 0 &&
        !waitForChange(std::ranges::any_of(warps, &Warp::isSpinning)))
      fail("deadlock:" + describeWaits());
    quietInstructions =
        changes == memory.getChangeCount() ? quietInstructions + completed : 0;
    if (quietInstructions <= maxQuietInstructions)
      continue;
    if (!waitForChange(true))
      fail(concat("deadlock: ", maxQuietInstructions,
                  " instructions have changed no memory:", describeWaits()));
    // A short look shows whether the change has ended the loop.
    quietInstructions -= std::min(quietInstructions, maxQuietInstructions / 64);
  }
  copies.finishBlock();
}

void Block::run(uint64_t number) {
  start(number);
  std::exception_ptr failure;
  try {
    try {
      runToEnd(number);
    } catch (const Fault &error) {
      fail(error.message, error.instruction);
    }
  } catch (const runtime::DeviceError &) {
    failure = std::current_exception();
  }
  if (launch.sanitizer)
    launch.sanitizer->reportUndefinedRead();
  if (failure)
    std::rethrow_exception(failure);
}

/// One line for each run of threads that wait alike.
std::string Block::describeWaits() const {
  constexpr unsigned maxLines = 16;
  unsigned count = launch.getThreadCount(), lines = 0;
  auto describe = [&](unsigned thread) {
    const Warp &warp = warps[thread / warpSize];
    return hasLane(warp.getLiveLanes(), thread % warpSize)
               ? warp.describeWait(thread % warpSize)
               : "";
  };
  std::string text;
  for (unsigned first = 0, last = 0; first < count; first = ++last) {
    std::string wait = describe(first);
    while (last + 1 < count && describe(last + 1) == wait)
      ++last;
    if (wait.empty())
      continue;
    if (++lines > maxLines)
      return text + "\n  ...";
    text += first == last ? concat("\n  thread ", first)
                          : concat("\n  threads ", first, "-", last);
    text += " at " + wait;
  }
  return text;
}

void Block::fail(const std::string &message,
                 const Instruction *instruction) const {
  std::string place = launch.describeBlock(cluster, 0);
  if (instruction)
    place += ", " + launch.kernel.describe(*instruction);
  launch.fail(place + ": " + message);
}

} // namespace croq::sim
