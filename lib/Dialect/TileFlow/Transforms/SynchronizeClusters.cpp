//===- SynchronizeClusters.cpp - Barriers across blocks -------------------===//

#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_SYNCHRONIZECLUSTERS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static LogicalResult synchronize(LaunchOp launch) {
  auto multicasts =
      llvm::filter_to_vector(collect<TmaLoadOp>(launch), [](TmaLoadOp load) {
        return load.getMulticast();
      });
  auto triggers =
      llvm::filter_to_vector(collect<EventTriggerOp>(launch),
                             [](EventTriggerOp op) { return op.getCluster(); });
  // A block on its own is a cluster of one.
  if (launch.getClusterSize() == 1) {
    for (TmaLoadOp load : multicasts)
      load.setMulticast(false);
    for (EventTriggerOp trigger : triggers)
      trigger.setCluster(false);
    launch.walk([](BarrierOp barrier) {
      barrier.setLevel(std::max(barrier.getLevel(), Level::Block));
    });
    return success();
  }
  if (multicasts.empty() && triggers.empty())
    return success();

  ThreadAnalysis threads(launch);
  DenseSet<Operation *> paced;
  for (TmaLoadOp load : multicasts) {
    Operation *trigger = *load->user_begin();
    auto isClusterWait = [&](EventWaitOp wait) {
      return wait->isBeforeInBlock(load) &&
             llvm::any_of(triggers, [&](EventTriggerOp other) {
               return other.getEvent() == wait.getEvent();
             });
    };
    if (llvm::any_of(load->getBlock()->getOps<EventWaitOp>(), isClusterWait) ||
        !paced.insert(trigger).second)
      continue;
    const Control &control = threads.getControl(load);
    if (control.divergence == Level::Block && control.mask.all()) {
      // The loads of one trigger stand together.
      Operation *first = load;
      while (isa_and_nonnull<TmaLoadOp>(first->getPrevNode()))
        first = first->getPrevNode();
      OpBuilder builder(first);
      BarrierOp::create(builder, load.getLoc(), Level::Cluster);
    } else if (!getLoops(load).empty() ||
               llvm::any_of(getFinalUses(getRootSpan(load.getDest())),
                            [&](OpOperand *use) {
                              return use->getOwner() != load &&
                                     hasEffect<MemoryEffects::Write>(
                                         use->getOwner(), use->get());
                            })) {
      return emitError(load.getLoc(), "this multicast may overwrite a buffer "
                                      "that another block still uses; "
                                      "first wait for an event that all blocks "
                                      "signal with 'trigger.cluster'");
    }
  }
  auto builder = OpBuilder::atBlockEnd(launch.getBody());
  BarrierOp::create(builder, launch.getLoc(), Level::Cluster);
  return success();
}

namespace {
struct SynchronizeClustersPass
    : tileflow::impl::SynchronizeClustersBase<SynchronizeClustersPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(synchronize(launch)))
        return signalPassFailure();
  }
};
} // namespace
