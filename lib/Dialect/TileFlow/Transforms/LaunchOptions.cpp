//===- LaunchOptions.cpp - What a kernel asks of its launch ---------------===//

#include "LaunchOptions.h"
#include "Obligations.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

int64_t tileflow::getMaxThreads(Operation *kernel) {
  LaunchOptionsOp options = LaunchOptionsOp::find(kernel);
  return options && options.getMaxThreads()
             ? options.getMaxThreadsAttr().getInt()
             : kMaxThreadsPerBlock;
}

static LogicalResult checkBounds(LaunchOp launch, LaunchOptionsOp options) {
  if (IntegerAttr most = options.getMaxClusterAttr();
      most && launch.getClusterSize() > most.getInt())
    return emitError(options.getLoc())
           << "the launch bounds allow clusters of " << most.getInt()
           << ", but a cluster has " << launch.getClusterSize() << " blocks";
  Prover prover;
  Obligations obligations(prover);
  Poly threads = prover.get(launch.getThreads());
  if (IntegerAttr most = options.getMaxThreadsAttr())
    obligations.requireBefore(
        launch, {options.getLoc(),
                 {most.getInt() - threads},
                 "the launch bounds allow {0} threads, but a block has {1}",
                 {most.getInt(), threads}});
  return failure(obligations.hasFailed());
}

static LogicalResult expandGridBarriers(LaunchOp launch) {
  ThreadAnalysis threads(launch);
  for (GridBarrierOp barrier : collect<GridBarrierOp>(launch)) {
    const Control &control = threads.getControl(barrier);
    if (control.divergence > Level::Block || !control.mask.all())
      return emitError(barrier.getLoc(),
                       "this barrier joins all threads of all blocks, but not "
                       "all of them are sure to reach it");
    ImplicitLocOpBuilder builder(barrier.getLoc(), barrier);
    BarrierOp::create(builder, Level::Block);
    builder.setInsertionPointAfter(barrier);
    BarrierOp::create(builder, Level::Block);
  }
  return success();
}

LogicalResult tileflow::applyLaunchOptions(LaunchOp launch) {
  LaunchOptionsOp options = LaunchOptionsOp::find(launch);
  if (!options)
    return success();
  options->moveBefore(launch.getBody(), launch.getBody()->begin());
  if (failed(checkBounds(launch, options)))
    return failure();
  return options.getCooperative() ? expandGridBarriers(launch) : success();
}
