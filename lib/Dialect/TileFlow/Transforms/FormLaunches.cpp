//===- FormLaunches.cpp - From parallel levels to launches ----------------===//

#include "Obligations.h"
#include "PassDetail.h"
#include "croq/Analysis/TensorCores.h"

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
constexpr int64_t kBytesPerThread = 64;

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
    return emitConflict(
        parallel,
        "a '" + getSpelling(level) + "' level cannot be inside a '" +
            getSpelling(outer) + "' level",
        parallel->getParentOfType<ParallelOp>(), "the outer level is here");
  if (level == Level::Warpgroup && !getArch(parallel).hasWgmma)
    return emitError(parallel.getLoc())
           << "'group-4' needs sm_90a, but the target is "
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
    if (isa<StoreOp>(op) || llvm::any_of(op->getOperands(), [](Value operand) {
          return hasStorage(operand, Storage::Local);
        }))
      return;
    for (Value operand : op->getOperands())
      if (auto span = dyn_cast<SpanTypeInterface>(operand.getType()))
        noteWork(product(prover.getShape(operand)) *
                 std::max<int64_t>(span.getElementBytes(),
                                   isFragment(operand) ? 4 : 1));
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
  return threads ? *threads : Poly(pickThreads(prover, outermost));
}

/// A kernel gets the value that a variable of the host has at the launch.
static void captureVariables(ParallelOp launch) {
  for (memref::LoadOp load : collect<memref::LoadOp>(launch))
    if (load.getIndices().empty() &&
        !launch->isAncestor(load.getMemRef().getParentBlock()->getParentOp()))
      load->moveBefore(launch);
}

static void formLaunch(ParallelOp outermost, StringRef name, Value threads) {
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
      if (failed(resolveLevels(outermost, Level::Auto)))
        return signalPassFailure();
      captureVariables(outermost);
      Prover prover;
      FailureOr<Poly> threads = countThreads(prover, outermost);
      if (failed(threads))
        return signalPassFailure();
      ImplicitLocOpBuilder builder(outermost.getLoc(), outermost);
      formLaunch(outermost, function.getName(),
                 IndexEmitter(prover, builder).emit(*threads));
    }
  }
};
} // namespace
