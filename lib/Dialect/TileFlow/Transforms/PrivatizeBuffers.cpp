//===- PrivatizeBuffers.cpp - One implicit buffer per team ----------------===//

#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_PRIVATIZEBUFFERS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Returns whether it changed anything.
static FailureOr<bool> privatize(ThreadAnalysis &threads, AllocOp alloc) {
  Level level = Level::Block;
  for (OpOperand *use : getFinalUses(alloc))
    if (auto transfer = dyn_cast<TransferOpInterface>(use->getOwner());
        transfer && use->get() == transfer.getDest() &&
        transfer->getParentOfType<ParallelOp>() ==
            alloc->getParentOfType<ParallelOp>())
      // Threads that part ways cannot wait for each other, so cannot share.
      level = std::max({level, threads.getVariance(transfer.getSource()),
                        threads.getControl(transfer).divergence});
  if (level == Level::Block)
    return false;

  ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
  Value buffer = buildTeamBuffer(builder, threads, alloc, getLevelWidth(level),
                                 alloc.getType().getElementType(),
                                 buildExtents(builder, alloc.getLoc(), alloc));
  if (!buffer)
    return failure();
  alloc.replaceAllUsesWith(buffer);
  alloc.erase();
  return true;
}

namespace {
struct PrivatizeBuffersPass
    : tileflow::impl::PrivatizeBuffersBase<PrivatizeBuffersPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation())) {
      std::optional<ThreadAnalysis> threads;
      for (AllocOp alloc : collect<AllocOp>(launch)) {
        if (!alloc.getImplicit() || !hasStorage(alloc, Storage::Shared))
          continue;
        if (!threads)
          threads.emplace(launch);
        FailureOr<bool> changed = privatize(*threads, alloc);
        if (failed(changed))
          return signalPassFailure();
        // What is copied out of a private buffer varies too.
        if (*changed)
          threads.reset();
      }
      if (failed(refreshTypes(launch)))
        return signalPassFailure();
    }
  }
};
} // namespace
