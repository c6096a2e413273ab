//===- Cluster.cpp - Blocks that run together -----------------------------===//

#include "Cluster.h"

#include "Grid.h"

#include <algorithm>
#include <utility>

namespace croq::sim {

/// Ends a loop that waits in a way that the spin probe cannot prove endless.
constexpr uint64_t maxQuietInstructions = uint64_t(1) << 28;

Cluster::Cluster(const Launch &launch, Grid &grid)
    : launch(launch), grid(grid), barrier(launch, memory) {
  memory.shared.resize(launch.getClusterSize() * launch.getSharedStride());
  for (unsigned rank = 0; rank < launch.getClusterSize(); ++rank)
    blocks.emplace_back(*this, rank);
}

void Cluster::start(uint64_t newNumber) {
  number = newNumber;
  std::ranges::fill(memory.shared, poisonByte);
  memory.exitedBlocks = 0;
  ++memory.changeCount;
  barrier.reset();
  if (launch.sanitizer)
    launch.sanitizer->startCluster(number, memory.shared.data());
  for (Block &block : blocks)
    block.start();
  if (launch.seed) {
    std::seed_seq seeds = {*launch.seed, *launch.seed >> 32, number};
    random.seed(seeds);
  }
}

/// A block that gets far ahead exits while the others may still reach into it.
uint64_t Cluster::runAhead(Block &block) {
  constexpr unsigned maxRounds = 4096, maxQuietRounds = 16;
  uint64_t total = 0;
  for (unsigned round = 0, quietRounds = 0;
       round < maxRounds && quietRounds < maxQuietRounds; ++round) {
    uint64_t changes = memory.changeCount;
    uint64_t completed = block.runRound(nullptr);
    if (completed == 0)
      break;
    total += completed;
    quietRounds = changes == memory.changeCount ? quietRounds + 1 : 0;
  }
  return total;
}

uint64_t Cluster::runRound() {
  if (blocks.size() == 1)
    return blocks[0].runRound(launch.seed ? &random : nullptr);
  uint64_t completed = 0;
  if (launch.seed)
    completed = blocks[random() % blocks.size()].runRound(&random);
  // Only a round of all blocks shows that none can run.
  if (completed == 0)
    for (Block &block : blocks)
      completed += launch.seed ? block.runRound(&random) : runAhead(block);
  return completed;
}

/// Returns whether spinning lanes may now find memory changed.
bool Cluster::waitForChange(bool mayReadMemory) {
  if (std::ranges::any_of(blocks, &Block::completeCopies))
    return true;
  if (!mayReadMemory)
    return false;
  bool hasChanged =
      std::exchange(announcedChanges, memory.changeCount) != memory.changeCount;
  if (!grid.waitForChange(gridVersion, hasChanged))
    return false;
  retrySpinning();
  return true;
}

void Cluster::retrySpinning() {
  for (Block &block : blocks)
    for (Warp &warp : block.getWarps())
      warp.retrySpinning();
}

bool Cluster::hasExited() const {
  return std::ranges::all_of(blocks, &Block::hasExited);
}

void Cluster::runToEnd() {
  uint64_t quietInstructions = 0;
  while (!hasExited()) {
    if (grid.hasFailedBefore(number))
      return;
    uint64_t changes = memory.changeCount;
    uint64_t completed = runRound();
    if (completed == 0 &&
        !waitForChange(std::ranges::any_of(blocks, &Block::isSpinning)))
      reportDeadlock("");
    quietInstructions =
        changes == memory.changeCount ? quietInstructions + completed : 0;
    if (quietInstructions <= maxQuietInstructions)
      continue;
    if (!waitForChange(true))
      reportDeadlock(concat(" ", maxQuietInstructions,
                            " instructions have changed no memory:"));
    // A short look shows whether the change has ended the loop.
    quietInstructions -= std::min(quietInstructions, maxQuietInstructions / 64);
  }
}

void Cluster::runUntilWaiting() {
  retrySpinning();
  for (uint64_t quiet = 0; !hasExited() && quiet <= maxQuietInstructions;) {
    uint64_t changes = memory.changeCount;
    uint64_t completed = runRound();
    if (completed == 0 && !std::ranges::any_of(blocks, &Block::completeCopies))
      return;
    quiet = changes == memory.changeCount ? quiet + completed : 0;
  }
}

void Cluster::run(uint64_t newNumber) {
  start(newNumber);
  runChecked(&Cluster::runToEnd);
}

bool Cluster::takeTurn() {
  if (hasExited())
    return false;
  uint64_t changes = memory.changeCount;
  runChecked(&Cluster::runUntilWaiting);
  return changes != memory.changeCount;
}

void Cluster::runChecked(void (Cluster::*body)()) {
  std::exception_ptr failure;
  try {
    (this->*body)();
  } catch (const runtime::DeviceError &) {
    failure = std::current_exception();
  }
  if (launch.sanitizer)
    launch.sanitizer->reportUndefinedRead();
  if (failure)
    std::rethrow_exception(failure);
}

void Cluster::reportDeadlock(const std::string &cause) const {
  std::string text;
  for (const Block &block : blocks) {
    if (block.hasExited())
      continue;
    std::string name = launch.describeBlock(number, block.getRank());
    text += text.empty() ? concat(name, ": deadlock:", cause)
                         : concat("\nand in ", name, ":");
    text += block.describeWaits();
  }
  launch.fail(text);
}

std::string Cluster::takeOutput() {
  std::string text;
  for (Block &block : blocks)
    text += std::exchange(block.getOutput(), {});
  return text;
}

} // namespace croq::sim
