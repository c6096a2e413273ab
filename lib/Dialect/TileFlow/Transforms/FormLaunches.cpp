//===- FormLaunches.cpp - From parallel levels to launches ----------------===//

#include "LaunchOptions.h"
#include "Obligations.h"
#include "PassDetail.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Analysis/TensorCores.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_FORMLAUNCHES
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// The threads of a block that only moves or folds data.
constexpr int64_t kMaxPickedThreads = 256;
/// What a thread should have to do before more threads are worth it.
constexpr int64_t kBytesPerThread = 32;

/// The registers of a thread that fragments can have without crowding out
/// operands and addresses.
constexpr int64_t kFragmentRegisters = 160;

static StringRef getSpelling(Level level) {
  return level == Level::Warpgroup ? "group-4" : stringifyLevel(level);
}

static SmallVector<ParallelOp> getInnerLevels(Operation *op) {
  SmallVector<ParallelOp> levels;
  op->getRegion(0).walk<WalkOrder::PreOrder>([&](ParallelOp level) {
    levels.push_back(level);
    return WalkResult::skip();
  });
  return levels;
}

static Level inferLevel(ParallelOp parallel, Level outer) {
  if (outer == Level::Cluster)
    return Level::Block;
  if (getInnerLevels(parallel).empty())
    return Level::Thread;
  return outer == Level::Auto ? Level::Block : Level::Warp;
}

/// `outer` is `auto` for the outermost level.
static LogicalResult resolveLevels(ParallelOp parallel, Level outer) {
  if (parallel.getLevel() == Level::Auto)
    parallel.setLevel(inferLevel(parallel, outer));
  Level level = parallel.getLevel();
  if (level <= outer || (outer == Level::Warpgroup && level == Level::Warp))
    return emitConflict(parallel->getParentOfType<ParallelOp>(),
                        "a '" + getSpelling(outer) + "' level cannot hold a '" +
                            getSpelling(level) +
                            "' level; the order is 'cluster', 'block', "
                            "'group-4' or 'group', 'thread'",
                        parallel, "the inner level is here");
  if ((level == Level::Warpgroup || level == Level::Cluster) &&
      !getArch(parallel).hasWgmma)
    return emitError(parallel.getLoc())
           << "'" << getSpelling(level) << "' needs sm_90a, but the target is "
           << getArch(parallel).name;
  for (ParallelOp inner : getInnerLevels(parallel))
    if (failed(resolveLevels(inner, level)))
      return failure();
  return success();
}

/// The threads for a block with no inner level, which cannot observe them.
static int64_t pickThreads(Prover &prover, ParallelOp block) {
  int64_t forData = 1, forMma = 0;
  auto noteWork = [&](const Poly &bytes) {
    int64_t wanted = bytes.getConstant().value_or(INT64_MAX) / kBytesPerThread;
    forData =
        std::max(forData, std::clamp(wanted, kWarpThreads, kMaxPickedThreads));
  };
  block.walk([&](CollectiveOpInterface op) {
    if (auto mma = dyn_cast<MmaOp>(*op))
      forMma = std::max(forMma, getPreferredThreads(mma));
    if (auto apply = dyn_cast<ApplyOp>(*op))
      noteWork(product(prover.get(apply.getBounds())) * sizeof(float));
    if (isa<StoreOp, AtomicOp>(op) ||
        llvm::any_of(op->getOperands(), [](Value operand) {
          return hasStorage(operand, Storage::Local);
        }))
      return;
    for (Value operand : op->getOperands())
      if (auto span = dyn_cast<SpanTypeInterface>(operand.getType()))
        noteWork(product(prover.getShape(operand)) *
                 std::max<int64_t>(span.getElementBytes(),
                                   isFragment(operand) ? 4 : 1));
  });
  int64_t fragmentBytes = 0;
  for (AllocOp alloc : collect<AllocOp>(block))
    if (isFragment(alloc))
      fragmentBytes +=
          alloc.getType().getNumElements() * alloc.getType().getElementBytes();
  // Past this many threads, each gets fewer registers.
  while (forMma != 0 && forMma < kMaxPickedThreads &&
         fragmentBytes > forMma * kFragmentRegisters * 4)
    forMma *= 2;
  // Every thread runs foreign code, which is written for a block of one.
  block.walk([&](Operation *op) {
    if (isForeignCode(op) && !op->getParentOfType<ApplyOp>())
      forData = 1;
  });
  return forMma != 0 ? forMma
                     : static_cast<int64_t>(llvm::bit_floor<uint64_t>(forData));
}

/// Checks the inner levels of `outermost`, and returns the threads they need.
static FailureOr<Poly> countThreads(Prover &prover, ParallelOp outermost) {
  Obligations obligations(prover);
  std::optional<Poly> threads;
  for (ParallelOp level : collect<ParallelOp>(outermost)) {
    if (level.getLevel() == Level::Block)
      continue;
    Polys bounds = prover.get(level.getBounds());
    Poly count = product(bounds) * getLevelWidth(level.getLevel());
    if (count.hasOverflowed())
      return emitError(level.getLoc())
             << "a block has at most " << kMaxThreadsPerBlock << " threads";
    if (!isAvailableBefore(prover, count, outermost))
      return emitError(level.getLoc(), "the number of threads must be known "
                                       "before the kernel starts");
    auto require = [&](const Facts &conditions, const Twine &message,
                       const Polys &values) {
      obligations.requireBefore(
          outermost, {level.getLoc(), conditions, message.str(), values});
    };
    for (const Poly &bound : bounds)
      require({bound}, "a parallel level cannot have {0} instances", {bound});

    Level group = getGroupLevel(level);
    if (group != Level::Block) {
      Poly width = getLevelWidth(group);
      require({count - width, width - count},
              "a '" + getSpelling(group) +
                  "' has {0} threads, but this level has {1}",
              {width, count});
    } else if (threads) {
      require({count - *threads, *threads - count},
              "the levels of a block must agree on its threads, but this one "
              "has {0} and an earlier one {1}",
              {count, *threads});
    } else {
      require({kMaxThreadsPerBlock - count},
              "a block has at most {0} threads, but this one needs {1}",
              {kMaxThreadsPerBlock, count});
      threads = count;
    }
  }
  if (obligations.hasFailed())
    return failure();
  if (threads)
    return *threads;
  auto picked =
      std::min<int64_t>(pickThreads(prover, outermost),
                        llvm::bit_floor<uint64_t>(getMaxThreads(outermost)));
  explainChoice(outermost,
                "No inner level counts the threads, so the compiler picks " +
                    Twine(picked) + " to suit the size of the tiles.");
  return Poly(picked);
}

/// A kernel gets the value that a variable of the host has at the launch.
static void captureVariables(ParallelOp launch) {
  for (memref::LoadOp load : collect<memref::LoadOp>(launch))
    if (load.getIndices().empty() &&
        !launch->isAncestor(load.getMemRef().getParentBlock()->getParentOp()))
      load->moveBefore(launch);
}

/// Dissolves a cluster level into the block level inside it, which it returns.
static FailureOr<ParallelOp> mergeCluster(ParallelOp cluster,
                                          SmallVectorImpl<int64_t> &sizes) {
  auto constants =
      getConstantIntValues(getAsOpFoldResult(ValueRange(cluster.getBounds())));
  if (!constants ||
      llvm::any_of(
          *constants,
          [](int64_t size) { return size < 1 || size > kMaxClusterSize; }) ||
      llvm::product_of(*constants) > kMaxClusterSize)
    return emitError(cluster.getLoc()) << "a cluster has a static size of 1 to "
                                       << kMaxClusterSize << " blocks";
  sizes = *constants;
  LaunchOptionsOp options = LaunchOptionsOp::find(cluster);
  auto block = cluster.getBody()->empty()
                   ? nullptr
                   : dyn_cast<ParallelOp>(cluster.getBody()->back());
  if (!block || block.getLevel() != Level::Block ||
      block.getBounds().size() < sizes.size() ||
      !llvm::all_of(*cluster.getBody(), [&](Operation &op) {
        return &op == block || &op == options || isPure(&op);
      }))
    return emitError(cluster.getLoc(),
                     "a cluster holds one 'block' level with at least as many "
                     "indices, and nothing else");

  if (options)
    options->moveBefore(block.getBody(), block.getBody()->begin());

  // What depends on a block's place in the cluster belongs to the kernel.
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(cluster.getLoc(), block.getBody());
  for (auto [index, blockIndex, size] :
       llvm::zip(cluster.getBody()->getArguments(),
                 block.getBody()->getArguments(), sizes))
    index.replaceAllUsesWith(arith::RemSIOp::create(
        builder, blockIndex, arith::ConstantIndexOp::create(builder, size)));
  auto isInBlock = [&](Value value) {
    return block.getRegion().isAncestor(value.getParentRegion());
  };
  for (Operation &op : llvm::make_early_inc_range(*cluster.getBody())) {
    if (llvm::none_of(op.getOperands(), isInBlock))
      op.moveBefore(cluster);
    else if (&op != block)
      op.moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
    else
      return emitError(block.getLoc(), "the number of blocks cannot depend on "
                                       "a block's place in its cluster");
  }
  Location loc = cluster.getLoc();
  cluster.erase();

  Prover prover;
  Obligations obligations(prover);
  for (auto [count, size] : llvm::zip(prover.get(block.getBounds()), sizes))
    obligations.requireBefore(block,
                              {loc,
                               {-prover.mod(count, size)},
                               "{0} blocks do not make whole clusters of {1}",
                               {count, size}});
  sizes.resize(3, 1);
  return obligations.hasFailed() ? FailureOr<ParallelOp>(failure()) : block;
}

static LaunchOp formLaunch(ParallelOp outermost, StringRef name,
                           Value threads) {
  OpBuilder builder(outermost);
  bool isBlock = outermost.getLevel() == Level::Block;
  auto launch = LaunchOp::create(
      builder, outermost.getLoc(), name,
      isBlock ? ValueRange(outermost.getBounds()) : ValueRange(), threads);
  if (isBlock) {
    launch.getRegion().takeBody(outermost.getRegion());
    outermost.erase();
  } else {
    outermost->moveBefore(launch.getBody(), launch.getBody()->end());
  }
  return launch;
}

namespace {
struct FormLaunchesPass : tileflow::impl::FormLaunchesBase<FormLaunchesPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    for (ParallelOp outermost : getInnerLevels(function)) {
      if (isInKernel(outermost))
        continue;
      if (failed(resolveLevels(outermost, Level::Auto))) {
        signalPassFailure();
        continue;
      }
      SmallVector<int64_t> cluster;
      if (outermost.getLevel() == Level::Cluster &&
          !(outermost = mergeCluster(outermost, cluster).value_or(nullptr))) {
        signalPassFailure();
        continue;
      }
      captureVariables(outermost);
      Prover prover;
      FailureOr<Poly> threads = countThreads(prover, outermost);
      if (failed(threads)) {
        signalPassFailure();
        continue;
      }
      ImplicitLocOpBuilder builder(outermost.getLoc(), outermost);
      LaunchOp launch =
          formLaunch(outermost, function.getName(),
                     IndexEmitter(prover, builder).emit(*threads));
      if (!cluster.empty())
        launch.setCluster(cluster);
      if (failed(applyLaunchOptions(launch)))
        return signalPassFailure();
    }
  }
};
} // namespace
