//===- Hazards.cpp - Which threads two accesses must join -----------------===//

#include "Hazards.h"

#include "BlockOrder.h"
#include "croq/Analysis/Leaders.h"
#include "croq/Analysis/TensorCores.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

Facts HazardAnalysis::getThreadFacts(const Access &access) {
  Poly thread = prover.getThreadId(access.op);
  const BitVector &mask = threads.getControl(access.op).mask;
  if (mask.none())
    return {-1};
  Facts facts;
  if (!mask.all())
    facts = {thread - mask.find_first(), mask.find_last() - thread};
  llvm::append_range(facts, getLeaderFacts(prover, access.op));
  return facts;
}

/// Whether a fragment is stored to just where one like it was loaded from, so
/// that each thread overwrites only what it has read.
bool HazardAnalysis::storesInPlace(const Access &read, const Access &write) {
  auto load = dyn_cast<FragmentCopyOp>(read.op);
  auto store = dyn_cast<FragmentCopyOp>(write.op);
  if (!load || !store || read.isWrite ||
      !getSpanType(read.span).isInGlobalMemory() ||
      load.getTeamAttr() != store.getTeamAttr() ||
      threads.getVariance({read.span, write.span}) != Level::Block ||
      load.getTeam()->getWidth() != 0)
    return false;
  Layout layout = getFragmentLayout(load.getDest());
  if (!layout.matches(getFragmentLayout(store.getSource())) ||
      layout.getReplica(prover, prover.getThreadId(load)) != 0)
    return false;
  ViewChain source(prover, read.span), dest(prover, write.span);
  Polys indices = source.addIndices();
  return source.getShape() == dest.getShape() &&
         source.getMemoryShape() == dest.getMemoryShape() &&
         source.locate(indices, /*foldBorders=*/true).coordinates ==
             dest.locate(indices).coordinates;
}

Level HazardAnalysis::compute(const Access &first, const Access &second,
                              Operation *loop) {
  if (loop ? isTileLoop(loop) && first.span &&
                 getSpanType(first.span).isInGlobalMemory()
           : storesInPlace(first, second))
    return Level::Thread;
  Renamer rename(prover, [&](const Atom &leaf) {
    return !leaf.value || isDefinedIn(leaf, loop) ||
           threads.getVariance(leaf.value) != Level::Block;
  });
  Facts facts;
  if (first.span) {
    std::optional<Facts> overlap = overlaps.getOverlap(first, rename, second);
    if (!overlap)
      return Level::Thread;
    facts = *overlap;
  } else if (TeamAttr team = getLeaderTeam(second.op); team.getWidth() != 0) {
    // Only the team that issues a load waits for it.
    Poly run = prover.floorDiv(prover.getThreadId(second.op), team.getWidth());
    addEquality(facts, run, rename(run));
  }
  llvm::append_range(facts, rename(getThreadFacts(first)));
  llvm::append_range(facts, getThreadFacts(second));

  Poly thread = prover.getThreadId(second.op);
  auto maySpan = [&](Level level) {
    Poly run = prover.floorDiv(thread, getLevelWidth(level));
    return llvm::any_of(std::array{1, -1}, [&](int sign) {
      Facts apart{(run - rename(run)) * sign - 1};
      llvm::append_range(apart, facts);
      return overlaps.mayPrecede(apart, loop, rename);
    });
  };
  if (!maySpan(Level::Thread))
    return Level::Thread;
  // Narrow barriers pay only where groups work on their own.
  auto isInGroup = [](Operation *op) {
    auto collective = dyn_cast<CollectiveOpInterface>(op);
    TeamAttr team = collective ? collective.getTeamAttr() : nullptr;
    return getGroupLevel(op) != Level::Block || (team && team.getWidth() > 1);
  };
  if (isInGroup(first.op) && isInGroup(second.op))
    for (Level level : {Level::Warp, Level::Warpgroup})
      if (threads.getThreadCount().value_or(1) % getLevelWidth(level) == 0 &&
          !maySpan(level))
        return level;
  return Level::Block;
}

Level HazardAnalysis::getLevel(const Access &first, const Access &second,
                               Operation *loop) {
  if ((!first.isWrite && !second.isWrite) ||
      (first.isAtomic && second.isAtomic) || !first.span != !second.span)
    return Level::Thread;
  if (first.span ? !overlaps.mayAlias(first.getRoot(), second.getRoot())
                 : first.isWrite)
    return Level::Thread;
  if (proofsLeft == 0)
    return Level::Block;
  --proofsLeft;
  auto [entry, isNew] =
      known.try_emplace({{first.op, first.span, first.isWrite},
                         {second.op, second.span, second.isWrite},
                         loop});
  if (isNew)
    entry->second = compute(first, second, loop);
  return entry->second;
}
