//===- Block.cpp - The warps of a block and what they share ---------------===//

#include "Block.h"

#include "Cluster.h"

#include <algorithm>

namespace croq::sim {

Block::Block(Cluster &cluster, unsigned rank)
    : launch(cluster.getLaunch()), cluster(cluster),
      position(launch.getPosition(0, rank)),
      memory(launch, cluster.getMemory(), rank),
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

void Block::start() {
  position = launch.getPosition(cluster.getNumber(), getRank());
  isFinished = false;
  memory.reset();
  mbarriers.reset();
  barriers.reset(warps.size());
  copies.reset();
  for (Warp &warp : warps) {
    warp.start();
    warp.registerAllowance = getInitialRegisters();
  }
}

/// Long turns let one warp get far ahead, which exposes missing barriers.
uint64_t Block::runOrderedRound() {
  constexpr uint32_t budget = 1 << 14;
  uint64_t completed = 0;
  for (Warp &warp : warps)
    completed += warp.takeTurn(budget);
  return completed;
}

uint64_t Block::runRandomRound(Random &random) {
  uint64_t completed = 0;
  for (size_t turn = 0; turn < warps.size(); ++turn) {
    Warp &warp = warps[random() % warps.size()];
    completed += warp.takeTurn(1u << random() % 10);
    copies.completeAtRandom(warp.getIndex(), random);
    if (random() % 4 == 0)
      warp.getWgmmaQueue().compute(UINT64_MAX);
  }
  // Only a round of all warps shows that none can run.
  return completed != 0 ? completed : runOrderedRound();
}

uint64_t Block::runRound(Random *random) try {
  if (isFinished)
    return 0;
  uint64_t completed = random ? runRandomRound(*random) : runOrderedRound();
  if (std::ranges::none_of(warps, &Warp::getLiveLanes)) {
    isFinished = true;
    cluster.getMemory().exitedBlocks |= 1 << getRank();
    copies.finishBlock();
  }
  return completed;
} catch (const Fault &error) {
  report(error);
}

bool Block::completeCopies() try {
  return !isFinished && copies.completeAll();
} catch (const Fault &error) {
  report(error);
}

bool Block::isSpinning() const {
  return std::ranges::any_of(warps, &Warp::isSpinning);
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

void Block::report(const Fault &error) const {
  std::string place = launch.describeBlock(cluster.getNumber(), getRank());
  if (error.instruction)
    place += ", " + launch.kernel.describe(*error.instruction);
  launch.fail(place + ": " + error.message);
}

} // namespace croq::sim
