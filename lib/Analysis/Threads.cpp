//===- Threads.cpp - Which threads agree, and which run -------------------===//

#include "croq/Analysis/Threads.h"

#include "croq/Dialect/TileFlow/IR/ForeignOps.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

using PerThread = SmallVector<int64_t, 0>;

constexpr unsigned kMaxEvaluationDepth = 64;

int64_t croq::getLevelWidth(Level level) {
  switch (level) {
  case Level::Warpgroup:
    return kWarpgroupThreads;
  case Level::Warp:
    return kWarpThreads;
  case Level::Thread:
    return 1;
  default:
    return 0;
  }
}

/// The threads that the level around `parallel` gives it; 0 for a whole block.
static int64_t getOuterWidth(ParallelOp parallel) {
  auto outer = parallel->getParentOfType<ParallelOp>();
  return outer ? getLevelWidth(outer.getLevel()) : 0;
}

Poly croq::getInstanceNumber(Prover &prover, ParallelOp parallel) {
  Poly thread = prover.getThreadId(parallel);
  if (int64_t outer = getOuterWidth(parallel))
    thread = prover.mod(thread, outer);
  return prover.floorDiv(thread, getLevelWidth(parallel.getLevel()));
}

Poly croq::getRankInTeam(Prover &prover, Operation *op, TeamAttr team) {
  if (team.isSingleThread() && !team.getOthers())
    return 0;
  Poly thread = prover.getThreadId(op);
  if (team.getWidth() != 0)
    thread = prover.mod(thread, team.getWidth());
  Poly rank = thread - team.getFirst();
  // The remainder changes no member's rank, and shows the range to the prover.
  return team.getSize() == 0 || team.getOthers()
             ? rank
             : prover.mod(rank, team.getSize());
}

Poly croq::getTeamSize(Prover &prover, Operation *op, TeamAttr team) {
  if (!team.isWholeBlock())
    return team.getSize() != 0 ? team.getSize() : team.getWidth();
  return prover.get(op->getParentOfType<LaunchOp>().getThreads());
}

//===----------------------------------------------------------------------===//
// Variance
//===----------------------------------------------------------------------===//

ThreadAnalysis::ThreadAnalysis(LaunchOp launch)
    : launch(launch), threadCount(getConstantIntValue(launch.getThreads())) {
  if (threadCount && (*threadCount < 1 || *threadCount > kMaxThreadsPerBlock))
    threadCount.reset();
  // Variables carry values backwards, so one pass is not enough.
  for (bool changed = true; changed;) {
    changed = false;
    launch.getBody()->walk<WalkOrder::PreOrder>(
        [&](Operation *op) { changed |= propagate(op); });
  }
}

Level ThreadAnalysis::getVariance(Value value) const {
  return variances.lookup_or(value, Level::Block);
}

Level ThreadAnalysis::getVariance(ValueRange values) const {
  Level level = Level::Block;
  for (Value value : values)
    level = std::max(level, getVariance(value));
  return level;
}

bool ThreadAnalysis::raise(Value value, Level level) {
  if (level <= getVariance(value))
    return false;
  variances[value] = level;
  return true;
}

/// `thread < 32` depends on a thread's index, yet no warp disagrees on it.
Level ThreadAnalysis::getConditionVariance(Value condition) {
  if (getVariance(condition) == Level::Block || !evaluate(condition))
    return getVariance(condition);
  ArrayRef<int64_t> values = *evaluate(condition);
  for (Level level : {Level::Warpgroup, Level::Warp}) {
    size_t width = getLevelWidth(level);
    if (llvm::all_of(llvm::seq(values.size()), [&](size_t thread) {
          return values[thread] == values[thread - thread % width];
        }))
      return level;
  }
  return Level::Thread;
}

static Level getLoopVariance(ThreadAnalysis &threads, Operation *op) {
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return threads.getVariance(loop.getConditionOp().getCondition());
  if (isa<ApplyOp>(op))
    return Level::Thread;
  return isa<ParallelOp>(op) ? Level::Block
                             : threads.getVariance(op->getOperands());
}

/// How the threads that reach `outer` may differ on whether they reach `op`.
Level ThreadAnalysis::getVarianceBetween(Operation *op, Operation *outer) {
  Level level = Level::Block;
  for (op = op->getParentOp(); op != launch && !op->isAncestor(outer);
       op = op->getParentOp())
    level = std::max(level, isa<scf::IfOp, InThreadsOp>(op)
                                ? getConditionVariance(op->getOperand(0))
                                : getLoopVariance(*this, op));
  return level;
}

/// The variable or local buffer that `value` refers to, or null.
static Value getPrivateMemory(Value value) {
  if (value.getDefiningOp<memref::AllocaOp>())
    return value;
  auto span = dyn_cast<SpanTypeInterface>(value.getType());
  if (!span || span.getStorage() != Storage::Local)
    return {};
  Value root = getRootSpan(value);
  return root.getDefiningOp() ? root : Value();
}

/// The group whose number `op` takes from the thread's, or else `thread`.
static Level getNumberedLevel(Operation *op) {
  if (!isa<arith::ShRSIOp>(op) ||
      !op->getOperand(0).getDefiningOp<gpu::ThreadIdOp>())
    return Level::Thread;
  int64_t bits = getConstantIntValue(op->getOperand(1)).value_or(0);
  for (Level level : {Level::Warpgroup, Level::Warp})
    if (bits >= llvm::Log2_64(getLevelWidth(level)))
      return level;
  return Level::Thread;
}

bool ThreadAnalysis::propagate(Operation *op) {
  Level level = std::min(getVariance(op->getOperands()), getNumberedLevel(op));
  if (isa<gpu::ThreadIdOp, ApplyOp>(op) || (mayDiverge(op) && threadCount != 1))
    level = Level::Thread;
  // Each instance that carries out an atomic finds another value.
  if (isa<AtomicOp>(op)) {
    auto parallel = op->getParentOfType<ParallelOp>();
    level = std::max({level, getVarianceBetween(op, launch),
                      parallel ? parallel.getLevel() : Level::Block});
  }

  bool changed = false;
  for (Value operand : op->getOperands()) {
    // What a private buffer holds counts as part of its value.
    Value memory = getPrivateMemory(operand);
    if (memory && hasEffect<MemoryEffects::Write>(op, operand))
      changed |= raise(
          memory,
          std::max(level, getVarianceBetween(op, memory.getDefiningOp())));
  }
  if (auto parallel = dyn_cast<ParallelOp>(op)) {
    for (auto [index, bound] :
         llvm::zip(parallel.getBody()->getArguments(), parallel.getBounds()))
      if (getConstantIntValue(bound) != 1)
        changed |= raise(index, parallel.getLevel());
    return changed;
  }

  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (block.mightHaveTerminator())
        level = std::max(level, getVariance(block.back().getOperands()));
  for (Region &region : op->getRegions())
    for (Value argument : region.getArguments())
      changed |= raise(argument, level);
  for (Value result : op->getResults())
    changed |= raise(result, level);
  return changed;
}

//===----------------------------------------------------------------------===//
// Static values
//===----------------------------------------------------------------------===//

static std::optional<int64_t> fold(Operation *op, ArrayRef<int64_t> in) {
  auto wrap = [](uint64_t value) { return static_cast<int64_t>(value); };
  auto bits = [&](unsigned i) { return static_cast<uint64_t>(in[i]); };
  return TypeSwitch<Operation *, std::optional<int64_t>>(op)
      .Case([&](arith::AddIOp) { return wrap(bits(0) + bits(1)); })
      .Case([&](arith::SubIOp) { return wrap(bits(0) - bits(1)); })
      .Case([&](arith::MulIOp) { return wrap(bits(0) * bits(1)); })
      .Case([&](arith::AndIOp) { return in[0] & in[1]; })
      .Case([&](arith::OrIOp) { return in[0] | in[1]; })
      .Case([&](arith::XOrIOp) { return in[0] ^ in[1]; })
      .Case([&](arith::SelectOp) { return in[0] ? in[1] : in[2]; })
      .Case<arith::DivSIOp, arith::RemSIOp, arith::DivUIOp, arith::RemUIOp>(
          [&](Operation *) -> std::optional<int64_t> {
            if (in[1] <= 0 ||
                (in[0] < 0 && isa<arith::DivUIOp, arith::RemUIOp>(op)))
              return std::nullopt;
            return isa<arith::DivSIOp, arith::DivUIOp>(op) ? in[0] / in[1]
                                                           : in[0] % in[1];
          })
      .Case([&](arith::ShRSIOp) { return in[0] >> (in[1] & 63); })
      .Case([&](arith::CmpIOp compare) {
        return arith::applyCmpPredicate(compare.getPredicate(),
                                        APInt(64, bits(0)), APInt(64, bits(1)));
      })
      .Default(std::nullopt);
}

std::optional<PerThread> ThreadAnalysis::compute(Value value) {
  if (!threadCount ||
      !(value.getType().isIndex() || value.getType().isInteger(1)))
    return std::nullopt;
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return PerThread(*threadCount,
                     value.getType().isIndex() ? *constant : *constant & 1);
  PerThread values = llvm::to_vector<0>(llvm::seq(*threadCount));
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<gpu::ThreadIdOp>(op))
    return values;

  if (!op) {
    auto parallel = dyn_cast<ParallelOp>(value.getParentBlock()->getParentOp());
    auto bounds = parallel ? getConstantIntValues(getAsOpFoldResult(
                                 ValueRange(parallel.getBounds())))
                           : std::nullopt;
    if (!bounds || llvm::is_contained(*bounds, 0))
      return std::nullopt;
    unsigned position = cast<BlockArgument>(value).getArgNumber();
    int64_t stride =
        getLevelWidth(parallel.getLevel()) *
        llvm::product_of(ArrayRef(*bounds).drop_front(position + 1));
    for (int64_t &thread : values)
      thread = thread / stride % (*bounds)[position];
    return values;
  }

  SmallVector<const PerThread *> operands;
  for (Value operand : op->getOperands()) {
    const std::optional<PerThread> &known = evaluate(operand);
    if (!known)
      return std::nullopt;
    operands.push_back(&*known);
  }
  for (int64_t &thread : values) {
    std::optional<int64_t> result = fold(
        op, llvm::map_to_vector<3>(operands, [&](const PerThread *operand) {
          return (*operand)[thread];
        }));
    if (!result)
      return std::nullopt;
    thread = value.getType().isIndex() ? *result : *result & 1;
  }
  return values;
}

const std::optional<PerThread> &ThreadAnalysis::evaluate(Value value) {
  auto [entry, isNew] = evaluated.try_emplace(value.getAsOpaquePointer());
  std::optional<PerThread> &result = entry->second;
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (isNew && depth < kMaxEvaluationDepth)
    result = compute(value);
  return result;
}

//===----------------------------------------------------------------------===//
// Control and teams
//===----------------------------------------------------------------------===//

void ThreadAnalysis::restrict(Control &control, Value condition, bool holds) {
  SmallVector<Value> worklist{condition};
  DenseSet<Value> seen;
  while (!worklist.empty()) {
    Value part = worklist.pop_back_val();
    Operation *op = part.getDefiningOp();
    if (getVariance(part) == Level::Block || !seen.insert(part).second)
      continue;
    if (const std::optional<PerThread> &values = evaluate(part)) {
      for (auto [thread, value] : llvm::enumerate(*values))
        if ((value != 0) != holds)
          control.mask.reset(thread);
    } else if (holds ? isa_and_nonnull<arith::AndIOp>(op)
                     : isa_and_nonnull<arith::OrIOp>(op)) {
      llvm::append_range(worklist, op->getOperands());
    } else {
      control.divergence = std::max(control.divergence, getVariance(part));
    }
  }
}

const Control &ThreadAnalysis::getControl(Operation *op) {
  return getControl(op->getParentRegion());
}

const Control &ThreadAnalysis::getControl(Region *region) {
  if (auto known = controls.find(region); known != controls.end())
    return known->second;
  Operation *op = region->getParentOp();
  if (op == launch)
    return controls[region] = {Level::Block,
                               BitVector(threadCount.value_or(1), true)};
  Control control = getControl(op);
  if (isa<scf::IfOp, InThreadsOp>(op))
    restrict(control, op->getOperand(0), region->getRegionNumber() == 0);
  else
    control.divergence =
        std::max(control.divergence, getLoopVariance(*this, op));
  return controls[region] = std::move(control);
}

TeamAttr ThreadAnalysis::getTeam(Operation *op, Level level) {
  const Control &control = getControl(op);
  MLIRContext *context = op->getContext();
  int64_t width = getLevelWidth(std::max(level, control.divergence));
  const BitVector &mask = control.mask;
  if (mask.all() || mask.none() || width == 1)
    return TeamAttr::get(context, width, 0, 0, false);

  // The positions that are active in every run with an active thread.
  int64_t run = width == 0 ? mask.size() : width;
  BitVector common(run, true), any(run);
  for (int64_t start = 0; start < mask.size(); start += run) {
    BitVector active(run);
    for (int64_t i = 0; i < run && start + i < mask.size(); ++i)
      active[i] = mask[start + i];
    if (active.any())
      common &= active;
    any |= active;
  }
  if (common.none())
    return TeamAttr::get(context, 1, 0, 0, false);
  int64_t first = common.find_first();
  int64_t end = common.find_next_unset(first);
  int64_t size = (end < 0 ? run : end) - first;
  return TeamAttr::get(context, width, first, size == width ? 0 : size,
                       size != any.count());
}
