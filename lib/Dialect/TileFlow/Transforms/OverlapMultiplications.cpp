//===- OverlapMultiplications.cpp - wgmma across iterations ---------------===//
//
//   import(i + L)              wait for import(i)
//   wait for import(i)    =>   multiply(i)
//   multiply(i)                wait for multiply(i - 1)
//   wait for multiply(i)       import(i + L)
//
// The import starts as soon as before: when the buffer that it fills is free.
// Where a producer does the imports, the loop frees slot i - 1 in its place.
//
//===----------------------------------------------------------------------===//

#include "LoopTransfers.h"
#include "Planning.h"
#include "croq/Analysis/Remarks.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_OVERLAPMULTIPLICATIONS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
/// A loop body that does nothing but the above.
struct Body {
  SmallVector<Operation *> imports;
  SmallVector<EventWaitOp> arrivals;
  MmaOp product;
  WaitGroupOp wait;
  /// Triggers, and the barriers by which one lane arrives for its warp.
  SmallVector<Operation *> releases;
};
} // namespace

static bool isImport(Operation *op) {
  return isa<scf::IfOp>(op) && op->getNumResults() == 0 &&
         llvm::all_of(collect<Operation *>(op), [](Operation *nested) {
           auto trigger = dyn_cast<EventTriggerOp>(nested);
           auto load = dyn_cast<TmaLoadOp>(nested);
           return isa<scf::IfOp>(nested) || isMemoryEffectFree(nested) ||
                  (load && !load.getMulticast()) ||
                  (trigger && !trigger.getCyclic() &&
                   !trigger.getFutures().empty());
         });
}

static bool isRelease(Operation *op) {
  if (auto barrier = dyn_cast<BarrierOp>(op))
    return barrier.getLevel() == Level::Warp;
  auto trigger = dyn_cast<EventTriggerOp>(op);
  return trigger && trigger.getCyclic() && trigger.getFutures().empty();
}

static std::optional<Body> match(ForeachOp loop) {
  Body body;
  for (Operation &op : *loop.getBody()) {
    auto arrival = dyn_cast<EventWaitOp>(op);
    auto product = dyn_cast<MmaOp>(op);
    if (isMemoryEffectFree(&op) ||
        (body.product && !body.wait && isa<CommitOp>(op)))
      continue;
    if (!body.product && body.arrivals.empty() && isImport(&op))
      body.imports.push_back(&op);
    else if (!body.product && arrival &&
             arrival.getCyclic() == body.imports.empty())
      body.arrivals.push_back(arrival);
    else if (!body.product && product && product.getWarpgroup() &&
             !isFragment(product.getA()))
      body.product = product;
    else if (body.product && !body.wait && isa<WaitGroupOp>(op))
      body.wait = cast<WaitGroupOp>(op);
    else if (body.wait && isRelease(&op))
      body.releases.push_back(&op);
    else
      return std::nullopt;
  }
  if (!body.wait || body.wait.getEngine() != Engine::Mma ||
      body.imports.empty() == body.releases.empty())
    return std::nullopt;
  return body;
}

/// Whether this iteration neither needs its own imports nor reads what they
/// write.
static bool canImportLast(Body &body) {
  Prover prover;
  OverlapAnalysis overlaps(prover);
  for (Operation *import : body.imports) {
    for (const Access &write : getNestedAccesses(import))
      for (const Access &read : getAccesses(body.product))
        if (write.isWrite && overlaps.mayOverlap(write, read))
          return false;
    for (EventTriggerOp trigger : collect<EventTriggerOp>(import)) {
      for (EventWaitOp arrival : body.arrivals) {
        Facts isSameSlot;
        addEquality(isSameSlot, prover.get(trigger.getIndex()),
                    prover.get(arrival.getIndex()));
        if (trigger.getEvent() != arrival.getEvent() ||
            !prover.provesEmpty(isSameSlot))
          return false;
      }
    }
  }
  return true;
}

/// Whether the index of `wait` rises each time that it runs.
static bool isInOrder(Prover &prover, EventWaitOp wait) {
  OverlapAnalysis overlaps(prover);
  Poly index = prover.get(wait.getIndex());
  return llvm::none_of(getLoops(wait), [&](Operation *loop) {
    Renamer rename(prover,
                   [&](const Atom &leaf) { return isDefinedIn(leaf, loop); });
    return overlaps.mayPrecede({rename(index) - index}, loop, rename);
  });
}

/// Whether the producer fills generation `i + 1` of `loaded` without waiting
/// for generation `i` of `drained` to be released.
static bool runsAhead(Prover &prover, Value loaded, Value drained) {
  auto events = drained.getDefiningOp<EventAllocOp>();
  if (events->hasAttr(kInOrderAttr))
    return true;
  auto triggers =
      llvm::filter_to_vector(loaded.getUsers(), llvm::IsaPred<EventTriggerOp>);
  auto waits =
      llvm::filter_to_vector(drained.getUsers(), llvm::IsaPred<EventWaitOp>);
  if (!events.getReady() || events.getType().getSlots() < 2 ||
      triggers.size() != 1 || waits.size() != 1)
    return false;
  auto trigger = cast<EventTriggerOp>(triggers[0]);
  auto wait = cast<EventWaitOp>(waits[0]);
  auto producer = wait->getParentOfType<InThreadsOp>();
  return producer && getLoops(producer).empty() &&
         wait->getBlock() == trigger->getBlock() && wait.getCyclic() &&
         trigger.getCyclic() &&
         prover.get(wait.getIndex()) == prover.get(trigger.getIndex()) &&
         collect<EventWaitOp>(producer).size() == 1 &&
         collect<BarrierOp>(producer).empty() && isInOrder(prover, wait);
}

/// Whether each iteration takes the next slot, and can do so before the last
/// one is free.
static bool canReleaseLate(Prover &prover, ForeachOp loop, Body &body) {
  if (loop.getBounds().size() != 1 || !loop.getSteps().empty() ||
      body.arrivals.empty())
    return false;
  Poly index = prover.get(loop.getBody()->getArgument(0));
  Poly order = prover.get(body.arrivals[0].getIndex());
  if (!index.getAtom() || !isAvailableBefore(prover, order - index, loop))
    return false;
  return llvm::all_of(body.releases, [&](Operation *op) {
    auto release = dyn_cast<EventTriggerOp>(op);
    return !release ||
           (prover.get(release.getIndex()) == order &&
            llvm::all_of(body.arrivals, [&](EventWaitOp arrival) {
              return prover.get(arrival.getIndex()) == order &&
                     runsAhead(prover, arrival.getEvent(), release.getEvent());
            }));
  });
}

/// Has each iteration free the slot of the one before.
static void releaseLate(Prover &prover, ForeachOp loop, Body &body) {
  Poly index = prover.get(loop.getBody()->getArgument(0));
  Poly start = loop.getStarts().empty() ? 0 : prover.get(loop.getStarts()[0]);
  Poly order = prover.get(body.arrivals[0].getIndex());
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(loop.getLoc(), loop.getBody());
  auto releaseBefore = [&](const Poly &next) {
    IndexEmitter emitter(prover, builder);
    builder.setInsertionPoint(
        scf::IfOp::create(builder, emitter.emitConditions({next - start - 1}))
            .thenYield());
    for (Operation *op : body.releases) {
      auto release = dyn_cast<EventTriggerOp>(op);
      IRMapping mapping;
      // A lap more names the same slot, and is not negative.
      if (release)
        mapping.map(release.getIndex(),
                    emitter.emit(order - index + next - 1 +
                                 release.getEvent().getType().getSlots()));
      builder.clone(*op, mapping);
    }
  };
  releaseBefore(index);
  builder.setInsertionPointAfter(body.wait);
  releaseBefore(prover.get(loop.getBounds()[0]));
  for (Operation *op : body.releases)
    op->erase();
}

static void overlap(ForeachOp loop) {
  std::optional<Body> body = match(loop);
  Prover prover;
  // With groups of their own, one team could fill what another still reads.
  if (!body ||
      (body->imports.empty()
           ? !canReleaseLate(prover, loop, *body)
           : !body->product.getTeam()->isWholeBlock() || !canImportLast(*body)))
    return;
  SmallVector<Value> buffers{getRootSpan(body->product.getA()),
                             getRootSpan(body->product.getB())};
  if (llvm::any_of(buffers, [&](Value buffer) {
        return loop->isAncestor(buffer.getDefiningOp());
      }))
    return;
  explainChoice(body->product,
                "It stays in flight into the next iteration, so that the "
                "tensor cores work through the loop's waits.");
  OpBuilder builder(body->wait);
  WaitGroupOp::create(builder, body->wait.getLoc(), Engine::Mma, 1, buffers,
                      ValueRange(), body->wait.getTeamAttr());
  for (Operation *import : body->imports)
    import->moveBefore(body->wait);
  body->wait.getReadsMutable().assign(buffers);
  body->wait->moveAfter(loop);
  if (!body->releases.empty())
    releaseLate(prover, loop, *body);
}

namespace {
struct OverlapMultiplicationsPass
    : tileflow::impl::OverlapMultiplicationsBase<OverlapMultiplicationsPass> {
  void runOnOperation() override {
    for (ForeachOp loop : collect<ForeachOp>(getOperation()))
      overlap(loop);
  }
};
} // namespace
