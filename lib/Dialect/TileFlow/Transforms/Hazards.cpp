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

bool tileflow::mayInterleave(const Access &first, const Access &second) {
  auto lhs = dyn_cast<AtomicCopyOp>(first.op),
       rhs = dyn_cast<AtomicCopyOp>(second.op);
  return first.isAtomic && second.isAtomic &&
         (lhs && rhs ? lhs.getKind() == rhs.getKind() : !lhs && !rhs);
}

Level HazardAnalysis::getLevel(const Access &first, const Access &second,
                               Operation *loop) {
  if ((!first.isWrite && !second.isWrite) || mayInterleave(first, second) ||
      !first.span != !second.span)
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

/// The last op with an effect before `op`, looking out of conditions.
static Operation *findPreviousEffect(Operation *op) {
  for (;; op = op->getParentOp()) {
    for (Operation *other = op->getPrevNode(); other;
         other = other->getPrevNode())
      if (!isMemoryEffectFree(other))
        return other;
    if (!isa<scf::IfOp>(op->getParentOp()))
      return nullptr;
  }
}

/// The threads that may learn from the trigger after `barrier` that its own
/// threads are done: all others, and those that wait for the event.
static std::optional<BitVector> getListeners(ThreadAnalysis &threads,
                                             BarrierOp barrier) {
  Operation *next = barrier->getNextNode();
  while (next && isMemoryEffectFree(next))
    next = next->getNextNode();
  auto trigger = dyn_cast_or_null<EventTriggerOp>(next);
  if (!trigger)
    return std::nullopt;
  BitVector listeners = threads.getControl(barrier).mask;
  listeners.flip();
  for (Operation *user : trigger.getEvent().getUsers())
    if (isa<EventWaitOp>(user))
      listeners |= threads.getControl(user).mask;
  return listeners;
}

bool tileflow::isImpliedByWgmmaWait(ThreadAnalysis &threads,
                                    BarrierOp barrier) {
  auto wait = dyn_cast_or_null<WaitGroupOp>(findPreviousEffect(barrier));
  if (barrier.getLevel() != Level::Warp || !wait ||
      wait.getEngine() != Engine::Mma)
    return false;
  std::optional<BitVector> listeners = getListeners(threads, barrier);
  if (!listeners)
    return false;
  auto launch = barrier->getParentOfType<LaunchOp>();
  SmallVector<Access> accesses = getNestedAccesses(launch);
  Prover prover;
  OverlapAnalysis overlaps(prover);
  auto isBy = [&](const Access &access, const BitVector &mask) {
    return threads.getControl(access.op).mask.anyCommon(mask);
  };
  // Among the barrier's own threads, collectives have barriers of their own.
  auto needsOrder = [&](const Access &access) {
    return !access.isAsyncProxy &&
           isBy(access, threads.getControl(barrier).mask) &&
           llvm::any_of(accesses, [&](const Access &other) {
             return (access.isWrite || other.isWrite) &&
                    (isBy(other, *listeners) ||
                     (access.isElement() && other.isElement())) &&
                    overlaps.mayAlias(access.getRoot(), other.getRoot());
           });
  };
  // What comes later in a loop comes before the barrier's next run.
  SmallVector<Operation *> loops = getLoops(barrier);
  Operation *last = loops.empty() ? barrier : loops.back();
  bool isImplied = true;
  launch.walk([&](Operation *op) {
    isImplied = llvm::none_of(getAccesses(op), needsOrder);
    return isImplied && op != last ? WalkResult::advance()
                                   : WalkResult::interrupt();
  });
  return isImplied;
}
