//===- PrivatizeBuffers.cpp - One implicit buffer per team ----------------===//

#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_PRIVATIZEBUFFERS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// The host allocates an array with a buffer for each team of each block.
static Value buildGlobalBuffer(ImplicitLocOpBuilder &builder, AllocOp alloc,
                               int64_t width) {
  auto launch = alloc->getParentOfType<LaunchOp>();
  Prover prover;
  Polys counts = prover.get(launch.getBounds());
  Polys indices = prover.get(ValueRange(launch.getBody()->getArguments()));
  if (width != 0) {
    counts.push_back(prover.ceilDiv(prover.get(launch.getThreads()), width));
    indices.push_back(prover.floorDiv(prover.getThreadId(alloc), width));
  }
  Value own =
      IndexEmitter(prover, builder).emit(dot(indices, getDenseStrides(counts)));
  for (Poly &count : counts)
    count = prover.max(count, 0);
  Polys shape{product(counts)};
  llvm::append_range(shape, prover.getShape(alloc));
  ImplicitLocOpBuilder onHost(alloc.getLoc(), launch);
  AllocOp array = buildAlloc(onHost, alloc.getLoc(), Storage::Global,
                             alloc.getType().getElementType(),
                             IndexEmitter(prover, onHost).emitFolded(shape));
  return array ? SliceOp::create(builder, array, own) : Value();
}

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
  bool isShared = hasStorage(alloc, Storage::Shared);
  if (level == Level::Block && isShared)
    return false;

  ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
  int64_t width = getLevelWidth(level);
  Value buffer =
      isShared ? buildTeamBuffer(builder, threads, alloc, width,
                                 alloc.getType().getElementType(),
                                 buildExtents(builder, alloc.getLoc(), alloc))
               : buildGlobalBuffer(builder, alloc, width);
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
        if (!alloc.getImplicit() || hasStorage(alloc, Storage::Local) ||
            isFragment(alloc))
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
