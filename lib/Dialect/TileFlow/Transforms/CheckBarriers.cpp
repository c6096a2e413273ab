//===- CheckBarriers.cpp - Barriers under divergent control ---------------===//

#include "Valuation.h"
#include "croq/Analysis/Jumps.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"
#include "croq/Dialect/TileFlow/Transforms/Checks.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_CHECKBARRIERS
#include "croq/Dialect/TileFlow/Transforms/Checks.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// How many blocks along each dimension of the grid are tried.
constexpr int64_t kBlocksTried = 32;

/// The regions around `op` inside its launch, outermost first.
static SmallVector<Region *> getRegions(Operation *op) {
  SmallVector<Region *> regions;
  for (; !isa<LaunchOp>(op->getParentOp()); op = op->getParentOp())
    regions.insert(regions.begin(), op->getParentRegion());
  return regions;
}

/// Whether `inner` has some but not all threads of an instance in `outer`.
static bool splitsInstance(const BitVector &outer, const BitVector &inner,
                           Level level) {
  unsigned width = level <= Level::Block ? outer.size() : getLevelWidth(level);
  BitVector left = outer;
  left.reset(inner);
  for (unsigned start = 0; start < outer.size(); start += width) {
    unsigned end = std::min(start + width, outer.size());
    if (inner.find_first_in(start, end) >= 0 &&
        left.find_first_in(start, end) >= 0)
      return true;
  }
  return false;
}

static LogicalResult checkThreads(ThreadAnalysis &threads, BarrierOp barrier) {
  Level level = std::max(barrier.getLevel(), Level::Block);
  for (Region *region : getRegions(barrier)) {
    Operation *op = region->getParentOp();
    const Control &inner = threads.getControl(region);
    bool isStatic = inner.divergence <= level;
    bool canMask = (isa<InThreadsOp>(op) || op->hasAttr(kEndsThreadsAttr)) &&
                   barrier.getLevel() >= Level::Block;
    if (isStatic && (canMask || !splitsInstance(threads.getControl(op).mask,
                                                inner.mask, level)))
      continue;
    return emitConflict(
        barrier,
        Twine("not all of the threads that this barrier joins are sure to "
              "reach it; move it out of the ") +
            (isBranch(op) ? "condition" : "loop") +
            (isStatic && barrier.getLevel() >= Level::Block
                 ? ", or write 'inthreads' to join only those that do"
                 : ""),
        op,
        isBranch(op) ? "this condition differs between them"
                     : "they may leave this loop at different times");
  }
  return success();
}

/// Whether `region` runs, or how often, where that is a constant.
static std::optional<int64_t> countRuns(Prover &prover, Valuation &values,
                                        Region *region) {
  if (isBranch(region->getParentOp()))
    return values.decide(values.getTruth(region));
  auto loop = dyn_cast<ForeachOp>(region->getParentOp());
  if (!loop)
    return std::nullopt;
  Poly runs = 1;
  for (unsigned dim : llvm::seq(loop.getBounds().size()))
    runs *= LoopRange(values, loop, dim).getTrips(prover);
  return runs.getConstant();
}

/// Looks for neighbours that `op` joins, yet that disagree on a region.
static LogicalResult checkBlocks(LaunchOp launch, Operation *op) {
  Prover prover;
  SmallVector<Region *> regions = getRegions(op);
  bool isGrid = isa<GridBarrierOp>(op);
  SmallVector<int64_t> sizes(kMaxGridSize.size(), isGrid ? kBlocksTried : 1);
  if (!isGrid && launch.getCluster())
    sizes = llvm::to_vector(*launch.getCluster());
  for (auto [index, size, bound] :
       llvm::zip(launch.getBody()->getArguments(), sizes, launch.getBounds())) {
    int64_t blocks =
        std::min(kBlocksTried, getConstantIntValue(bound).value_or(INT64_MAX));
    for (int64_t block = 1; block < blocks; ++block) {
      Valuation own(prover), previous(prover);
      own.set(index, block);
      previous.set(index, block - 1);
      for (Region *region : regions) {
        if (block % size == 0)
          break;
        std::optional<int64_t> lhs = countRuns(prover, own, region),
                               rhs = countRuns(prover, previous, region);
        if (lhs && rhs && lhs != rhs)
          return emitConflict(
              op,
              Twine("every block of ") + (isGrid ? "the grid" : "a cluster") +
                  " must reach this " +
                  (isa<TmaLoadOp>(op) ? "multicast" : "barrier") +
                  " as often as the others",
              region->getParentOp(),
              "blocks " + Twine(block - 1) + " and " + Twine(block) +
                  " part ways here");
        if (lhs == 0)
          break;
      }
    }
  }
  return success();
}

static LogicalResult checkLaunch(LaunchOp launch) {
  std::optional<ThreadAnalysis> threads;
  bool isValid = true;
  launch.walk([&](Operation *op) {
    auto barrier = dyn_cast<BarrierOp>(op);
    auto load = dyn_cast<TmaLoadOp>(op);
    if (barrier && !threads)
      threads.emplace(launch);
    if (barrier && failed(checkThreads(*threads, barrier)))
      isValid = false;
    else if (barrier ? barrier.getLevel() == Level::Cluster
                     : isa<GridBarrierOp>(op) || (load && load.getMulticast()))
      isValid &= succeeded(checkBlocks(launch, op));
  });
  return success(isValid);
}

namespace {
struct CheckBarriersPass
    : tileflow::impl::CheckBarriersBase<CheckBarriersPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(checkLaunch(launch)))
        signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
