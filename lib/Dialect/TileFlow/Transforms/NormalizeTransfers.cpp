//===- NormalizeTransfers.cpp - Leaving only plain copies -----------------===//

#include "PassDetail.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_NORMALIZETRANSFERS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// What one block moves of a transfer that stands on the host.
constexpr int64_t kElementsPerBlock = 8192;
constexpr int64_t kHostCopyThreads = 256;
/// The largest buffer worth taking so that both sides of a transposition
/// coalesce.
constexpr int64_t kMaxTransposeBytes = 32 * 1024;

/// Replaces `op` by a `dma.copy` from `source`.
static CopyOp replaceByCopy(TransferOpInterface op, Value source) {
  IRRewriter rewriter(op);
  auto copy = CopyOp::create(rewriter, op.getLoc(), source, op.getDest(),
                             op.getFuture() != nullptr);
  copy.setSwizzle(op.getSwizzle());
  copy.setGrouped(op.getGrouped());
  rewriter.replaceOp(op, copy);
  return copy;
}

static Value buildPadded(PadOp pad) {
  ImplicitLocOpBuilder builder(pad.getLoc(), pad);
  Prover prover;
  IndexEmitter emitter(prover, builder);
  Polys shape = prover.getShape(pad.getSource()), origin;
  for (auto [extent, low, high] :
       llvm::zip(shape, pad.getLow(), pad.getHigh())) {
    extent += low + high;
    origin.push_back(-low);
  }
  Value view =
      buildWindowView(builder, pad.getLoc(), pad.getSource(),
                      emitter.emitFolded(shape), {}, {}, pad.getValue());
  return view ? buildTile(builder, pad.getLoc(), view, emitter.emit(origin))
              : Value();
}

/// Cuts both sides to what they have in common.
static void trimToOverlap(TransferOpInterface op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Prover prover;
  Polys source = prover.getShape(op.getSource()),
        overlap = prover.getShape(op.getDest());
  if (source == overlap)
    return;
  for (auto [extent, other] : llvm::zip(overlap, source))
    extent = prover.min(extent, other);
  Sizes shape = IndexEmitter(prover, builder).emitFolded(overlap);
  for (OpOperand &operand : op->getOpOperands())
    operand.set(buildWindow(builder, operand.get(), shape));
  if (Value future = op.getFuture())
    future.setType(FutureType::get(op.getEngine(), op.getDest().getType()));
}

/// What the source lacks reads as zeros.
static void extendSource(TransferOpInterface op) {
  Prover prover;
  if (prover.getShape(op.getSource()) == prover.getShape(op.getDest()))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  op->setOperand(0,
                 buildWindow(builder, op.getSource(),
                             buildExtents(builder, op.getLoc(), op.getDest())));
}

/// TMA writes only the rows that the source has.
static void fillMissingRows(TmaLoadOp load) {
  SpanTypeInterface dest = load.getDest().getType();
  if (!dest.hasStaticShape() ||
      dest.getShape() != load.getSource().getType().getShape()) {
    ImplicitLocOpBuilder builder(load.getLoc(), load);
    FillOp::create(builder,
                   arith::ConstantOp::create(
                       builder, builder.getZeroAttr(dest.getScalarType())),
                   load.getDest());
    trimToOverlap(load);
  }
}

static bool mayOverlapItself(TransferOpInterface op) {
  if (getRootSpan(op.getSource()) != getRootSpan(op.getDest()))
    return false;
  Prover prover;
  OverlapAnalysis overlaps(prover);
  return overlaps.mayOverlap({op, op.getSource()}, {op, op.getDest(), true});
}

static bool transposesInGlobalMemory(TransferOpInterface op) {
  SpanTypeInterface type = op.getSource().getType();
  if (!type.isInGlobalMemory() || !op.getDest().getType().isInGlobalMemory() ||
      !type.hasStaticShape() ||
      type.getNumElements() * type.getElementBytes() > kMaxTransposeBytes)
    return false;
  Prover prover;
  ViewChain source(prover, op.getSource()), dest(prover, op.getDest());
  return llvm::any_of(llvm::seq(type.getRank()), [&](unsigned dim) {
    return type.getShape()[dim] >= 8 && source.isContiguousAlong(dim) &&
           !dest.isContiguousAlong(dim);
  });
}

/// Makes `op` read a copy of its source. Returns the op that makes that copy.
static FailureOr<CopyOp> stageSource(TransferOpInterface op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  SpanTypeInterface type = op.getSource().getType();
  Prover prover;
  Polys shape = prover.getShape(op.getSource());
  auto launch = op->getParentOfType<LaunchOp>();
  Storage storage = !launch                               ? Storage::Global
                    : type.getStorage() == Storage::Local ? Storage::Local
                                                          : Storage::Shared;
  if ((storage == Storage::Local && !type.hasStaticShape()) ||
      (launch && !isAvailableBefore(prover, product(shape), launch)))
    return emitError(
        op.getLoc(),
        "this copy may overlap itself, so its size must be known in advance");
  Value buffer = buildAlloc(
      builder, op.getLoc(), storage, type.getElementType(),
      IndexEmitter(prover, builder).emitFolded(shape), "", /*implicit=*/true);
  auto copy = CopyOp::create(builder, op.getSource(), buffer);
  op->setOperand(0, buffer);
  return copy;
}

/// Makes a kernel whose blocks share out the rows of the op's spans.
static void moveToKernel(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Prover prover;
  IndexEmitter emitter(prover, builder);
  Polys tile = prover.getShape(op->getOperands().back());
  Poly blocks = 1;
  if (!tile.empty()) {
    Poly row = prover.max(product(ArrayRef(tile).drop_front()), 1);
    Poly rows = prover.max(prover.floorDiv(kElementsPerBlock, row), 1);
    blocks = prover.ceilDiv(std::exchange(tile[0], rows), rows);
  }
  Value grid = emitter.emit(blocks), threads = emitter.emit(kHostCopyThreads);
  auto launch = LaunchOp::create(
      builder, op->getParentOfType<func::FuncOp>().getName(), grid, threads);
  op->moveBefore(launch.getBody(), launch.getBody()->end());
  if (tile.empty())
    return;
  builder.setInsertionPoint(op);
  SmallVector<Value> indices(tile.size(), emitter.emit(0));
  indices[0] = launch.getBody()->getArgument(0);
  for (OpOperand &operand : op->getOpOperands())
    if (isa<SpanTypeInterface>(operand.get().getType()))
      operand.set(
          buildTile(builder, op->getLoc(),
                    buildPartitionView(builder, op->getLoc(), operand.get(),
                                       emitter.emitFolded(tile)),
                    indices));
}

static LogicalResult normalize(TransferOpInterface op) {
  if (auto pad = dyn_cast<PadOp>(*op)) {
    Value padded = buildPadded(pad);
    if (!padded)
      return failure();
    op = replaceByCopy(op, padded);
  } else if (auto transpose = dyn_cast<TransposeOp>(*op)) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    op = replaceByCopy(
        op, buildPermuted(builder, op.getSource(), transpose.getPermutation()));
  }
  if (op.getDest().getType().isInGlobalMemory() || isa<AtomicCopyOp>(op))
    trimToOverlap(op);
  else if (auto load = dyn_cast<TmaLoadOp>(*op))
    fillMissingRows(load);
  else
    extendSource(op);

  bool isOnHost = !isInKernel(op);
  if (mayOverlapItself(op) || (!isOnHost && transposesInGlobalMemory(op))) {
    FailureOr<CopyOp> copy = stageSource(op);
    if (failed(copy))
      return failure();
    if (isOnHost)
      moveToKernel(*copy);
  }
  // Kernels run in the order of their launches, so the host waits for nothing.
  if (isOnHost)
    moveToKernel(setFuture(op, Type()));
  return success();
}

namespace {
struct NormalizeTransfersPass
    : tileflow::impl::NormalizeTransfersBase<NormalizeTransfersPass> {
  void runOnOperation() override {
    for (WaitOp wait : collect<WaitOp>(getOperation()))
      if (!isInKernel(wait))
        wait.erase();
    for (FillOp fill : collect<FillOp>(getOperation()))
      if (!isInKernel(fill))
        moveToKernel(fill);
    for (TransferOpInterface op : collect<TransferOpInterface>(getOperation()))
      if (failed(normalize(op)))
        return signalPassFailure();
  }
};
} // namespace
