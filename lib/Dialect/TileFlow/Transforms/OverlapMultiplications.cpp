//===- OverlapMultiplications.cpp - wgmma across iterations ---------------===//
//
//   import(i + L)              wait for import(i)
//   wait for import(i)    =>   multiply(i)
//   multiply(i)                wait for multiply(i - 1)
//   wait for multiply(i)       import(i + L)
//
// The import starts as soon as before: when the buffer that it fills is free.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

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
    else if (!body.product && arrival && !arrival.getCyclic())
      body.arrivals.push_back(arrival);
    else if (!body.product && product && product.getWarpgroup() &&
             !isFragment(product.getA()))
      body.product = product;
    else if (body.product && !body.wait && isa<WaitGroupOp>(op))
      body.wait = cast<WaitGroupOp>(op);
    else
      return std::nullopt;
  }
  if (!body.wait || body.wait.getEngine() != Engine::Mma ||
      body.imports.empty())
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

static void overlap(ForeachOp loop) {
  std::optional<Body> body = match(loop);
  // With groups of their own, one team could fill what another still reads.
  if (!body || !body->product.getTeam()->isWholeBlock() ||
      !canImportLast(*body))
    return;
  SmallVector<Value> buffers{getRootSpan(body->product.getA()),
                             getRootSpan(body->product.getB())};
  if (llvm::any_of(buffers, [&](Value buffer) {
        return loop->isAncestor(buffer.getDefiningOp());
      }))
    return;
  OpBuilder builder(body->wait);
  WaitGroupOp::create(builder, body->wait.getLoc(), Engine::Mma, 1, buffers,
                      ValueRange(), body->wait.getTeamAttr());
  for (Operation *import : body->imports)
    import->moveBefore(body->wait);
  body->wait.getReadsMutable().assign(buffers);
  body->wait->moveAfter(loop);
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
