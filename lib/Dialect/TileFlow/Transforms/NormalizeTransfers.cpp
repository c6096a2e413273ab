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
constexpr int64_t kTransposeTile = 64;
constexpr int64_t kBankBytes = 4;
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

/// The dimension that is adjacent in the source's memory but not in the
/// destination's, if both are global and it is long enough to matter.
static std::optional<unsigned> getTurnedDim(Operation *op) {
  auto transfer = dyn_cast<TransferOpInterface>(op);
  if (!transfer || !transfer.getSource().getType().isInGlobalMemory() ||
      !transfer.getDest().getType().isInGlobalMemory())
    return std::nullopt;
  Prover prover;
  ViewChain source(prover, transfer.getSource()),
      dest(prover, transfer.getDest());
  for (auto [dim, extent] : llvm::enumerate(source.getShape()))
    if (prover.getRange(extent).high >= 8 && source.isContiguousAlong(dim) &&
        !dest.isContiguousAlong(dim))
      return dim;
  return std::nullopt;
}

/// Whether `bytes` more for each team that carries out `op` are sure to fit in
/// shared memory, whatever later passes make of the other buffers.
static bool hasRoomToSpare(TransferOpInterface op, int64_t bytes) {
  auto launch = op->getParentOfType<LaunchOp>();
  if (!launch || llvm::any_of(collect<ForeachOp>(launch), [](ForeachOp loop) {
        return loop.getPipeline();
      }))
    return false;
  ThreadAnalysis threads(launch);
  auto countTeams = [&](TransferOpInterface transfer) -> int64_t {
    int64_t width =
        getLevelWidth(std::max(threads.getVariance(transfer.getSource()),
                               threads.getControl(transfer).divergence));
    int64_t count = threads.getThreadCount().value_or(kMaxThreadsPerBlock);
    return width == 0 ? 1 : llvm::divideCeilSigned(count, width);
  };
  int64_t teams = 1;
  for (TransferOpInterface transfer : collect<TransferOpInterface>(launch))
    if (transfer == op || hasStorage(transfer.getDest(), Storage::Shared))
      teams = std::max(teams, countTeams(transfer));
  Prover prover;
  Poly total = bytes * teams;
  for (AllocOp alloc : collect<AllocOp>(launch))
    if (hasStorage(alloc, Storage::Shared))
      total +=
          getBufferBytes(prover, alloc) * (alloc.getImplicit() ? teams : 1);
  // The other half is for alignment, and for what collectives exchange.
  return prover.getRange(total).high <= getArch(op).maxSharedBytes / 2;
}

static bool isWorthStaging(TransferOpInterface op) {
  SpanTypeInterface type = op.getSource().getType();
  if (!type.hasStaticShape() || !getTurnedDim(op))
    return false;
  int64_t bytes = type.getNumElements() * type.getElementBytes();
  return bytes <= kMaxTransposeBytes && hasRoomToSpare(op, bytes);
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
  // One more word in each row spreads a column over the banks.
  Polys padded = shape;
  if (isWorthStaging(op))
    padded.back() += llvm::divideCeilSigned(kBankBytes, type.getElementBytes());
  IndexEmitter emitter(prover, builder);
  Value buffer =
      buildAlloc(builder, op.getLoc(), storage, type.getElementType(),
                 emitter.emitFolded(padded), "", /*implicit=*/true);
  if (padded != shape)
    buffer = buildWindow(builder, buffer, emitter.emitFolded(shape));
  auto copy = CopyOp::create(builder, op.getSource(), buffer);
  op->setOperand(0, buffer);
  return copy;
}

/// What one block moves: a square of a transposition, or else as much as it
/// should of the innermost dimensions.
static Polys getBlockTile(Prover &prover, Operation *op, const Polys &shape) {
  Polys tile(shape.size(), 1);
  if (std::optional<unsigned> turned = getTurnedDim(op)) {
    tile[*turned] = tile.back() = kTransposeTile;
    return tile;
  }
  Poly room = kElementsPerBlock;
  for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
    tile[dim] = dim == 0 ? room : prover.max(prover.min(shape[dim], room), 1);
    room = prover.max(prover.floorDiv(room, tile[dim]), 1);
  }
  return tile;
}

/// Makes a kernel whose blocks share out the tiles of the op's spans.
static void moveToKernel(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Prover prover;
  IndexEmitter emitter(prover, builder);
  Polys shape = prover.getShape(op->getOperands().back()), counts;
  Polys tile = getBlockTile(prover, op, shape);
  for (auto [extent, size] : llvm::zip(shape, tile))
    counts.push_back(prover.ceilDiv(extent, size));
  Sizes sizes = emitter.emitFolded(tile);
  Value grid = emitter.emit(product(counts)),
        threads = emitter.emit(kHostCopyThreads);
  auto launch = LaunchOp::create(
      builder, op->getParentOfType<func::FuncOp>().getName(), grid, threads);
  op->moveBefore(launch.getBody(), launch.getBody()->end());
  if (tile.empty())
    return;
  builder.setInsertionPoint(op);
  SmallVector<Value> indices = emitter.emit(
      prover.delinearize(prover.get(launch.getBody()->getArgument(0)), counts));
  for (OpOperand &operand : op->getOpOperands())
    if (isa<SpanTypeInterface>(operand.get().getType()))
      operand.set(buildTile(
          builder, op->getLoc(),
          buildPartitionView(builder, op->getLoc(), operand.get(), sizes),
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
  if (mayOverlapItself(op) || isWorthStaging(op)) {
    FailureOr<CopyOp> copy = stageSource(op);
    if (failed(copy))
      return failure();
    if (isOnHost)
      moveToKernel(*copy);
  }
  if (!isOnHost)
    return success();
  // Kernels run in the order of their launches, so the host waits for nothing.
  op = cast<TransferOpInterface>(setFuture(op, Type()));
  moveToKernel(op);
  return success(!isWorthStaging(op) || succeeded(stageSource(op)));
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
