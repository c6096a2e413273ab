//===- ElectProducers.cpp - One thread for TMA regions --------------------===//

#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_ELECTPRODUCERS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static bool isBoundToTma(Value events) {
  return llvm::any_of(events.getUsers(), [](Operation *user) {
    auto trigger = dyn_cast<EventTriggerOp>(user);
    return trigger && !trigger.getFutures().empty();
  });
}

/// Whether nothing changes if only the first thread of `region` runs `op`.
static bool needsOneThread(ThreadAnalysis &threads, InThreadsOp region,
                           Operation *op) {
  const BitVector &mask = threads.getControl(&region.getRegion()).mask;
  if (auto wait = dyn_cast<EventWaitOp>(op))
    // The others must not rely on the wait later, for its data or its phase.
    return !isBoundToTma(wait.getEvent()) &&
           llvm::none_of(wait.getEvent().getUsers(), [&](Operation *user) {
             return isa<EventWaitOp>(user) && !region->isAncestor(user) &&
                    threads.getControl(user).mask.anyCommon(mask);
           });
  if (isa<TmaLoadOp, EventTriggerOp>(op)) {
    TeamAttr team = cast<CollectiveOpInterface>(op).getTeamAttr();
    int64_t size = team.getSize() != 0 ? team.getSize() : team.getWidth();
    return size == mask.count() && threads.getControl(op).mask == mask &&
           !team.getOthers();
  }
  if (auto store = dyn_cast<memref::StoreOp>(op))
    return region->isAncestor(
        store.getMemRef().getParentBlock()->getParentOp());
  return op->getNumRegions() != 0 || isMemoryEffectFree(op) ||
         isa<memref::AllocaOp, memref::LoadOp, LoadOp>(op);
}

static void elect(ThreadAnalysis &threads, InThreadsOp region) {
  const Control &control = threads.getControl(&region.getRegion());
  if (control.divergence != Level::Block || control.mask.count() < 2 ||
      collect<TmaLoadOp>(region).empty() ||
      !llvm::all_of(collect<Operation *>(region), [&](Operation *op) {
        return needsOneThread(threads, region, op);
      }))
    return;
  int first = control.mask.find_first();
  ImplicitLocOpBuilder builder(region.getLoc(), region);
  Value thread = gpu::ThreadIdOp::create(builder, gpu::Dimension::x);
  Value isFirst =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, thread,
                            arith::ConstantIndexOp::create(builder, first));
  region.getConditionMutable().assign(
      arith::AndIOp::create(builder, region.getCondition(), isFirst));
  region.walk([&](CollectiveOpInterface op) {
    op.setTeamAttr(TeamAttr::get(op.getContext(), 0, first, 1, false));
  });
}

namespace {
struct ElectProducersPass
    : tileflow::impl::ElectProducersBase<ElectProducersPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation())) {
      SmallVector<InThreadsOp> regions = collect<InThreadsOp>(launch);
      if (regions.empty())
        continue;
      ThreadAnalysis threads(launch);
      for (InThreadsOp region : regions)
        if (!region->getParentOfType<InThreadsOp>())
          elect(threads, region);
    }
  }
};
} // namespace
