//===- TmaRules.cpp - What an explicit TMA transfer must meet -------------===//

#include "TmaRules.h"

#include "croq/Analysis/Tma.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

void tileflow::takeSharedShape(TransferOpInterface op) {
  bool isLoad = isa<TmaLoadOp>(op);
  OpOperand &global = op->getOpOperand(isLoad ? 0 : 1);
  Value shared = isLoad ? op.getDest() : op.getSource();
  if (getSpanType(global.get()).hasStaticShape() ||
      !getSpanType(shared).hasStaticShape())
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  global.set(buildWindow(builder, global.get(),
                         buildExtents(builder, op.getLoc(), shared)));
  if (Value future = op.getFuture())
    future.setType(FutureType::get(op.getEngine(), op.getDest().getType()));
}

static void checkStrides(Prover &prover, Obligations &obligations,
                         Operation *op, const ViewChain &chain) {
  Polys strides = chain.getMemoryStrides();
  strides.pop_back();
  for (auto [stride, extent] : llvm::zip(strides, chain.getMemoryShape())) {
    Poly bytes = stride * chain.getRootType().getElementBytes();
    if (bytes.getConstant() && extent.getConstant() > 1)
      obligations.require(
          op,
          {op->getLoc(),
           {-prover.mod(bytes, kTmaGlobalAlignment)},
           "TMA cannot take '" +
               AssertOp::escape(getSpanName(chain.getRoot())) +
               "': its rows must be a multiple of 16 bytes apart, but are {0}; "
               "pad them, or use 'dma.copy'",
           {bytes},
           {{chain.getRoot().getLoc(), "it is declared here"}}});
  }
}

static LogicalResult checkOrigin(Prover &prover, Obligations &obligations,
                                 Operation *op, const ViewChain &chain) {
  Poly column = chain.locate(Polys(chain.getShape().size())).coordinates.back();
  int64_t multiple =
      kTmaGlobalAlignment / chain.getRootType().getElementBytes();
  if (!obligations.require(
          op,
          {op->getLoc(),
           {-prover.mod(column, multiple)},
           "a TMA tile must start at a multiple of 16 bytes in its row, but "
           "starts at element {0}",
           {column}}))
    return success();
  return emitError(
      op->getLoc(),
      "cannot tell before the launch that this tile starts at a multiple "
      "of 16 bytes in its row, as TMA needs; use 'dma.copy'");
}

LogicalResult tileflow::checkTmaRules(Prover &prover, Obligations &obligations,
                                      TransferOpInterface op) {
  if (!getArch(op).hasTma)
    return emitError(op.getLoc()) << "TMA needs sm_90a, but the target is "
                                  << getArch(op).name << "; use 'dma.copy'";
  bool isLoad = isa<TmaLoadOp>(op);
  Value global = isLoad ? op.getSource() : op.getDest();
  if (std::optional<std::string> obstacle = findTmaObstacle(prover, op, global))
    return emitError(op.getLoc())
           << "TMA cannot move this view: " << *obstacle << "; use 'dma.copy'";
  ViewChain chain(prover, global);
  checkStrides(prover, obligations, op, chain);
  // A store that is not aligned falls back on ordinary stores.
  return isLoad ? checkOrigin(prover, obligations, op, chain) : success();
}
