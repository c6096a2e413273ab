//===- BalanceRegisters.cpp - Registers for consumers ---------------------===//

#include "Resources.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_BALANCEREGISTERS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Enough for a thread that computes coordinates and issues TMA loads.
constexpr int64_t kProducerRegisters = 40;
constexpr int64_t kRegisterGranularity = 8;
constexpr int64_t kMaxConsumerRegisters = 240;

static bool isProducer(InThreadsOp region) {
  return !collect<TmaLoadOp>(region).empty() &&
         llvm::all_of(collect<CollectiveOpInterface>(region),
                      llvm::IsaPred<TmaLoadOp, EventTriggerOp>);
}

static bool isInert(Operation *op) {
  return isPure(op) || isa<AllocOp, memref::AllocaOp>(op);
}

/// The asynchronous regions with which the kernel ends.
static SmallVector<InThreadsOp> findRoles(Block *block) {
  SmallVector<InThreadsOp> roles;
  for (Operation &op : llvm::reverse(*block)) {
    auto region = dyn_cast<InThreadsOp>(op);
    if (region && region.getAsync())
      roles.insert(roles.begin(), region);
    else if (roles.empty() && isa<ParallelOp>(op))
      return findRoles(&op.getRegion(0).front());
    else if (!isInert(&op) && !(roles.empty() && isa<BarrierOp>(op)))
      break;
  }
  return roles;
}

static void balance(LaunchOp launch) {
  SmallVector<InThreadsOp> roles = findRoles(launch.getBody());
  int64_t size = getConstantIntValue(launch.getThreads()).value_or(0);
  if (roles.empty() || !getArch(launch).hasWgmma ||
      size <= 2 * kWarpgroupThreads || size % kWarpgroupThreads != 0)
    return;
  // Such a kernel starts with fewer registers than an even share of all.
  if (LaunchOptionsOp options = LaunchOptionsOp::find(launch);
      options &&
      (options.getMaxRegisters() || options.getMinBlocks().value_or(1) > 1))
    return;
  auto roundDown = [](int64_t count) {
    return count / kRegisterGranularity * kRegisterGranularity;
  };
  int64_t evenShare = roundDown(kMaxRegistersPerBlock / size);
  if (countFragmentRegisters(launch) + kWorkingRegisters <= evenShare)
    return;

  // The consumers are one run of whole warpgroups, and no producer is among
  // them.
  ThreadAnalysis threads(launch);
  BitVector producers(size), consumers(size);
  for (InThreadsOp role : roles)
    (isProducer(role) ? producers : consumers) |=
        threads.getControl(&role.getRegion()).mask;
  if (consumers.none() || producers.none())
    return;
  auto first = static_cast<int64_t>(
      llvm::alignDown(consumers.find_first(), kWarpgroupThreads));
  auto end = static_cast<int64_t>(
      llvm::alignTo(consumers.find_last() + 1, kWarpgroupThreads));
  if (producers.find_first_in(first, end) >= 0)
    return;
  int64_t freed = (size - (end - first)) * (evenShare - kProducerRegisters);
  int64_t raised = std::min(roundDown(evenShare + freed / (end - first)),
                            kMaxConsumerRegisters);
  if (raised <= evenShare)
    return;

  explainChoice(launch,
                "The producer keeps " + Twine(kProducerRegisters) +
                    " registers for each thread and the consumers get " +
                    Twine(raised) + ", since an even " + Twine(evenShare) +
                    " would leave their fragments no room.");
  // ptxas follows the counts only down the two arms of one branch.
  for (Operation *op = roles.front(); op != roles.back();)
    if (Operation *current = std::exchange(op, op->getNextNode());
        !isa<InThreadsOp>(current))
      current->moveBefore(roles.front());
  Prover prover;
  ImplicitLocOpBuilder builder(launch.getLoc(), roles.front());
  Poly thread = prover.getThreadId(roles.front());
  auto branch =
      scf::IfOp::create(builder,
                        IndexEmitter(prover, builder)
                            .emitConditions({thread - first, end - 1 - thread}),
                        /*withElseRegion=*/true);
  builder.setInsertionPoint(branch.thenYield());
  SetRegistersOp::create(builder, raised, /*increase=*/true);
  builder.setInsertionPoint(branch.elseYield());
  SetRegistersOp::create(builder, kProducerRegisters, /*increase=*/false);
  for (InThreadsOp role : roles)
    role->moveBefore(isProducer(role) ? branch.elseYield()
                                      : branch.thenYield());
}

namespace {
struct BalanceRegistersPass
    : tileflow::impl::BalanceRegistersBase<BalanceRegistersPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      balance(launch);
  }
};
} // namespace
