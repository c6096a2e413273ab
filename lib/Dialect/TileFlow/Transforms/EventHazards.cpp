//===- EventHazards.cpp - Buffers that events guard -----------------------===//

#include "EventChecks.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static InThreadsOp getRole(Operation *op) {
  auto region = op->getParentOfType<InThreadsOp>();
  return !region || region.getAsync() ? region : getRole(region);
}

/// Which buffer of an array `span` lies in; 0 if there is just one.
static Poly getBufferIndex(Prover &prover, Value span) {
  for (; getParentSpan(span); span = getParentSpan(span))
    if (auto slice = span.getDefiningOp<SliceOp>();
        slice && slice.getIndices().size() == 1 &&
        !getParentSpan(slice.getBase()))
      return prover.get(slice.getIndices()[0]);
  return 0;
}

static bool isWholeBuffer(Value span) {
  auto slice = span.getDefiningOp<SliceOp>();
  return !getParentSpan(slice ? slice.getBase() : span);
}

namespace {
class HazardFinder {
public:
  explicit HazardFinder(EventContext &context)
      : context(context), prover(context.prover), overlaps(prover),
        accesses(getNestedAccesses(context.launch)) {
    context.launch.walk<WalkOrder::PreOrder>([&](Operation *op) {
      positions.try_emplace(op, positions.size());
      if (isa<EventWaitOp, BarrierOp>(op))
        stops.push_back(op);
    });
  }

  LogicalResult check(EventTriggerOp trigger) {
    if (trigger.getFutures().empty())
      return checkRelease(trigger);
    for (Value future : trigger.getFutures())
      if (auto load = future.getDefiningOp<TmaLoadOp>())
        if (failed(checkLoad(load, trigger)))
          return failure();
    return success();
  }

private:
  bool precedes(Operation *first, Operation *second) const {
    return positions.at(first) < positions.at(second);
  }

  bool isConcurrent(Operation *lhs, Operation *rhs) {
    return getRole(lhs) && getRole(rhs) && getRole(lhs) != getRole(rhs) &&
           context.threads.getThreadCount() &&
           !context.threads.getControl(lhs).mask.anyCommon(
               context.threads.getControl(rhs).mask);
  }

  /// Whether `op` may come after the loads of `trigger` have landed. Any wait
  /// counts, since one event may pass on the news of another.
  bool mayFollowWait(Operation *op, EventTriggerOp trigger) {
    bool isBeside = isConcurrent(op, trigger);
    if (!isBeside && precedes(op, trigger))
      return true;
    return llvm::any_of(stops, [&](Operation *stop) {
      if (isBeside ? isConcurrent(stop, op)
                   : isa<BarrierOp>(stop) || precedes(stop, trigger))
        return false;
      // A later wait may have run in an iteration that skipped `op`.
      auto branch = op->getParentOfType<scf::IfOp>();
      return precedes(stop, op) ||
             (branch && llvm::any_of(getLoops(branch), [&](Operation *loop) {
                return loop->isAncestor(stop);
              }));
    });
  }

  /// Whether they meet the first time that `access` runs after `load`, by
  /// indices that no data decides.
  bool meets(const Access &load, const Access &access) {
    bool isBeside = isConcurrent(load.op, access.op);
    Renamer rename(prover, [&](const Atom &leaf) {
      return !leaf.value || (isBeside && context.threads.getVariance(
                                             leaf.value) != Level::Block);
    });
    std::optional<Facts> facts = overlaps.getOverlap(load, rename, access);
    auto isData = [&](AtomId id) {
      return prover[id].kind == Atom::Opaque && !prover[id].upper;
    };
    if (!facts || llvm::any_of(*facts, [&](const Poly &fact) {
          return prover.hasLeaf(fact, [&](AtomId id) {
            return isData(id) && isDefinedIn(prover[id], context.launch);
          });
        }))
      return false;
    for (Operation *loop : getLoops(access.op))
      if (isa<ForeachOp>(loop) && !loop->isAncestor(load.op))
        for (Value index : loop->getRegion(0).getArguments())
          if (std::optional<AtomId> id = prover.get(index).getAtom();
              id && prover[*id].lower)
            facts->push_back(*prover[*id].lower - prover.get(index));
    return !prover.provesEmpty(*facts);
  }

  LogicalResult checkLoad(TmaLoadOp load, EventTriggerOp trigger) {
    for (const Access &pending : getAccesses(load))
      for (const Access &access : accesses)
        if (access.op != load && access.getRoot() == pending.getRoot() &&
            (pending.isWrite ||
             (access.isWrite && !isConcurrent(access.op, load))) &&
            !isOtherBranch(access.op, load) &&
            !mayFollowWait(access.op, trigger) && meets(pending, access))
          return emitConflict(access.op,
                              "'" + getSpanName(access.span) + "' is " +
                                  (access.isWrite ? "written" : "read") +
                                  " while a TMA load may still " +
                                  (pending.isWrite ? "write" : "read") +
                                  " it; wait for " +
                                  describeEvent(trigger.getEvent()) + " first",
                              trigger, "the load is bound to the event here");
    return success();
  }

  /// Whether each is under a condition that the other is not, and that may
  /// rule the other out.
  bool isOtherBranch(Operation *lhs, Operation *rhs) {
    auto hasOwnCondition = [](Operation *op, Operation *other) {
      for (; !op->getParentRegion()->isAncestor(other->getParentRegion());
           op = op->getParentOp())
        if (isa<scf::IfOp>(op->getParentOp()))
          return true;
      return false;
    };
    return hasOwnCondition(lhs, rhs) && hasOwnCondition(rhs, lhs);
  }

  /// The access by which other threads refill the slot that `trigger` frees.
  const Access *findRefill(EventTriggerOp trigger, const Access &read) {
    if (read.isWrite ||
        getBufferIndex(prover, read.span) != getSlot(prover, trigger))
      return nullptr;
    auto events = trigger.getEvent().getDefiningOp<EventAllocOp>();
    for (EventWaitOp wait : getUsers<EventWaitOp>(events))
      for (const Access &write : accesses)
        if (write.isWrite && write.getRoot() == read.getRoot() &&
            isWholeBuffer(write.span) && isConcurrent(write.op, trigger) &&
            findLastStop(write.op) == wait &&
            getBufferIndex(prover, write.span) == getSlot(prover, wait))
          return &write;
    return nullptr;
  }

  /// The last wait or barrier before `op`, if it is in the same block.
  Operation *findLastStop(Operation *op) {
    Operation **next = llvm::partition_point(
        stops, [&](Operation *stop) { return precedes(stop, op); });
    return next != stops.begin() && next[-1]->getBlock() == op->getBlock()
               ? next[-1]
               : nullptr;
  }

  /// Whether `op` is not done with its operands when `trigger` has run.
  bool outlasts(Operation *op, EventTriggerOp trigger) {
    if (!trigger->getBlock()->findAncestorOpInBlock(*op))
      return false;
    if (precedes(trigger, op))
      return llvm::none_of(stops, [&](Operation *stop) {
        return precedes(trigger, stop) && precedes(stop, op);
      });
    return llvm::any_of(op->getUsers(), [&](Operation *user) {
      return isa<WaitOp>(user) && precedes(trigger, user);
    });
  }

  LogicalResult checkRelease(EventTriggerOp trigger) {
    for (const Access &read : accesses) {
      const Access *refill =
          outlasts(read.op, trigger) ? findRefill(trigger, read) : nullptr;
      if (!refill)
        continue;
      InFlightDiagnostic error = emitError(trigger.getLoc());
      error << "this frees '" << getSpanName(read.span)
            << "' while it may still be read; trigger after "
            << (precedes(trigger, read.op) ? "the read" : "the wait");
      error.attachNote(read.op->getLoc()) << "it is read here";
      error.attachNote(refill->op->getLoc())
          << "other threads then overwrite it here";
      return error;
    }
    return success();
  }

  EventContext &context;
  Prover &prover;
  OverlapAnalysis overlaps;
  SmallVector<Access> accesses;
  DenseMap<Operation *, size_t> positions;
  /// The waits for events and the barriers, in program order.
  SmallVector<Operation *> stops;
};
} // namespace

LogicalResult tileflow::checkEventHazards(EventContext &context) {
  HazardFinder finder(context);
  bool isSafe = true;
  for (EventTriggerOp trigger : collect<EventTriggerOp>(context.launch))
    isSafe &= succeeded(finder.check(trigger));
  return success(isSafe);
}
