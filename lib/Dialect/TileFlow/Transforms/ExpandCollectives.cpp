//===- ExpandCollectives.cpp - Collectives on fragments -------------------===//

#include "ExpandFolds.h"
#include "FragmentBuilder.h"
#include "Planning.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Analysis/TensorCores.h"
#include "croq/Analysis/Tma.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_EXPANDCOLLECTIVES
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Whether a wgmma descriptor can address `operand` where it is.
static bool suitsDescriptor(MmaOp op, Value operand, Major major) {
  SpanTypeInterface type = getSpanType(operand);
  // Only 16-bit types can be transposed by the instruction.
  if (type.getStorage() != Storage::Shared ||
      (major == Major::Col && type.getElementBytes() != 2))
    return false;
  Prover prover;
  ViewChain chain(prover, operand);
  SpanTypeInterface root = chain.getRootType();
  auto rank = static_cast<int64_t>(root.getRank());
  std::optional<SmallVector<int64_t>> dims = getMemoryDims(prover, chain);
  if (!root.hasStaticShape() || !dims ||
      *dims != SmallVector<int64_t>{rank - 2, rank - 1} ||
      root.getShape().back() * type.getElementBytes() % 16 != 0)
    return false;
  for (OpOperand *use : getFinalUses(chain.getRoot()))
    if (ViewChain(prover, use->get()).getMemoryShape() !=
        prover.getShape(chain.getRoot()))
      return false;

  Facts facts = prover.getFacts(op);
  Polys origin = chain.locate(Polys(2)).coordinates;
  int64_t columnBytes = major == Major::Row ? kWgmmaKBytes : 16;
  return prover.isMultipleOf(origin[rank - 2], 8) &&
         (root.getShape()[rank - 2] % 8 == 0 ||
          llvm::product_of(root.getShape().drop_back(2)) == 1) &&
         prover.isMultipleOf(origin[rank - 1] * type.getElementBytes(),
                             columnBytes) &&
         llvm::all_of(chain.locate(chain.addIndices()).getConditions(),
                      [&](const Poly &condition) {
                        return prover.proves(condition, facts);
                      });
}

/// Copies an operand that wgmma cannot read to a buffer that it can.
static void stageOperand(ThreadAnalysis &threads, MmaOp op, bool isA) {
  OpOperand &operand = isA ? op.getAMutable() : op.getBMutable();
  Major major = isA ? op.getAMajor() : op.getBMajor();
  Value source = operand.get();
  if (isFragment(source) || suitsDescriptor(op, source, major))
    return;
  FragmentBuilder builder(op, op.getTeamAttr());
  if (major == Major::Col && getSpanType(source).getElementBytes() != 2) {
    source = buildPermuted(builder, source, {1, 0});
    isA ? op.setAMajor(Major::Row) : op.setBMajor(Major::Row);
  }
  SpanTypeInterface type = getSpanType(source);
  operand.set(
      builder.allocateShared(threads, type.getElementType(), type.getShape()));
  builder.copy(source, operand.get());
}

/// An accumulator changes while the operands are still being read.
static void separateOperands(MmaOp op) {
  for (OpOperand *operand : {&op.getAMutable(), &op.getBMutable()}) {
    if (operand->get() != op.getAccumulator())
      continue;
    FragmentBuilder builder(op, op.getTeamAttr());
    SpanTypeInterface type = op.getAccumulator().getType();
    operand->set(builder.allocate(type.getElementType(), type.getShape()));
    builder.copy(op.getAccumulator(), operand->get());
  }
}

static LogicalResult chooseInstruction(ThreadAnalysis &threads, MmaOp op) {
  if (failed(verifyMmaTypes(op)))
    return failure();
  TeamAttr team = op.getTeamAttr();
  int64_t size = FragmentBuilder(op, team).getThreads();
  if (size < kWarpThreads || team.getOthers())
    return emitError(
        op.getLoc(),
        "a multiplication needs whole warps, which must all reach it together");
  separateOperands(op);
  // mma.sync would not wait for a wgmma into the same accumulator.
  auto isInTheWay = [&](Operation *user) {
    auto other = dyn_cast<MmaOp>(user);
    return op.getFuture() && other &&
           other.getAccumulator() == op.getAccumulator() &&
           !canUseWgmma(other, size);
  };
  op.setWarpgroup(team.getFirst() % kWarpgroupThreads == 0 &&
                  canUseWgmma(op, size) &&
                  llvm::none_of(op.getAccumulator().getUsers(), isInTheWay));
  if (StringRef obstacle = findWgmmaObstacle(op, size); op.getWarpgroup())
    explainChoice(op, Twine(size) + " threads use wgmma, which reads " +
                          (isFragment(op.getA()) ? "B" : "both operands") +
                          " straight from shared memory.");
  else
    explainChoice(op, Twine(size) + " threads use mma.sync. No wgmma: " +
                          (!obstacle.empty() ? obstacle
                           : team.getFirst() % kWarpgroupThreads != 0
                               ? "the threads do not start a warpgroup"
                               : "mma.sync adds to this accumulator too") +
                          ".");

  int64_t depth =
      op.getA().getType().getShape()[MmaOp::getKDim(op.getAMajor())];
  int64_t steps = llvm::divideCeilSigned(depth, MmaAtom(op).k);
  if (std::optional<ArrayRef<int64_t>> schedule = op.getSchedule();
      schedule && llvm::to_vector(llvm::seq(steps)) != [&] {
        SmallVector<int64_t> sorted(*schedule);
        llvm::sort(sorted);
        return sorted;
      }())
    return emitError(op.getLoc())
           << "this multiplication takes " << steps
           << " steps along K, so its schedule must be a permutation of 0 to "
           << steps - 1;
  if (op.getWarpgroup())
    for (bool isA : {true, false})
      stageOperand(threads, op, isA);
  return success();
}

/// Every thread has its own local memory, and each needs all the elements.
static void expandCopyToLocal(ThreadAnalysis &threads, FragmentCopyOp op) {
  if (!hasStorage(op.getDest(), Storage::Local) ||
      op.getTeam()->getWidth() == 1)
    return;
  FragmentBuilder builder(op, op.getTeamAttr());
  Value buffer =
      builder.allocateShared(threads, op.getDest().getType().getElementType(),
                             op.getSource().getType().getShape());
  builder.setInsertionPointAfter(op);
  withTeam(CopyOp::create(builder, buffer, op.getDest()),
           TeamAttr::get(op.getContext(), 1, 0, 0, false));
  op.getDestMutable().assign(buffer);
}

/// A thread would see only the elements that it happens to visit.
static LogicalResult checkPrivateWrites(ApplyOp apply) {
  if (apply.getTeam()->isSingleThread())
    return success();
  for (Operation *op : collect<Operation *>(apply)) {
    Value target;
    if (auto assignment = dyn_cast<memref::StoreOp>(op))
      target = assignment.getMemRef();
    else if (auto store = dyn_cast<StoreOp>(op);
             store && hasStorage(store.getSpan(), Storage::Local))
      target = store.getSpan();
    if (target &&
        target.getParentRegion()->isProperAncestor(&apply.getRegion()))
      return emitError(
          op->getLoc(),
          "this 'apply' is spread over threads, so it cannot write "
          "what each has its own of; use a reduction or 'copy'");
  }
  return success();
}

/// One thread carries out an atomic for its team, and hands on the result.
static LogicalResult shareResult(ThreadAnalysis &threads, AtomicOp op) {
  if (op->use_empty())
    return success();
  if (auto apply = op->getParentOfType<ApplyOp>();
      apply && llvm::any_of(collect<Operation *>(apply), [](Operation *nested) {
        return llvm::any_of(nested->getOperands(), isFragment);
      }))
    return emitError(op.getLoc(),
                     "several threads may hold one element of a fragment, so "
                     "this 'apply' cannot use the result of an atomic");
  TeamAttr team = op.getTeamAttr();
  if (team.isSingleThread() && !team.getOthers())
    return success();
  FragmentBuilder builder(op, team);
  Value buffer = builder.allocateShared(
      threads, op.getSpan().getType().getElementType(), {1});
  Value zero = builder.index(0);
  builder.setInsertionPointAfter(op);
  auto store = withTeam(StoreOp::create(builder, op, buffer, zero), team);
  op.getResult().replaceAllUsesExcept(builder.load(buffer, zero), store);
  return success();
}

LogicalResult tileflow::expandCollectives(LaunchOp launch) {
  for (ApplyOp apply : collect<ApplyOp>(launch))
    if (failed(checkPrivateWrites(apply)))
      return failure();
  for (AllocOp alloc : collect<AllocOp>(launch)) {
    if (!isFragment(alloc))
      continue;
    if (FragmentBuilder(alloc, alloc.getTeamAttr()).getThreads() == 0)
      return emitError(alloc.getLoc(),
                       "a fragment needs a static number of threads");
    if (alloc.getType().getNumElements() == 0)
      return emitError(alloc.getLoc(), "a fragment cannot be empty");
  }
  for (ReduceOp op : collect<ReduceOp>(launch))
    expandReduction(op);
  for (ScanOp op : collect<ScanOp>(launch))
    expandScan(op);
  ThreadAnalysis threads(launch);
  for (AtomicOp op : collect<AtomicOp>(launch))
    if (failed(shareResult(threads, op)))
      return failure();
  for (MmaOp op : collect<MmaOp>(launch))
    if (failed(chooseInstruction(threads, op)))
      return failure();
  for (FragmentCopyOp op : collect<FragmentCopyOp>(launch))
    expandCopyToLocal(threads, op);
  return success();
}

namespace {
struct ExpandCollectivesPass
    : tileflow::impl::ExpandCollectivesBase<ExpandCollectivesPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(expandCollectives(launch)))
        return signalPassFailure();
  }
};
} // namespace
