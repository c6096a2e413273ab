//===- AssignSharedLayouts.cpp - Panels and swizzles ----------------------===//

#include "PassDetail.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Analysis/TensorCores.h"
#include "croq/Analysis/Tma.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_ASSIGNSHAREDLAYOUTS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

constexpr int64_t kMaxSwizzle = 128;
constexpr int64_t kChunkBytes = 16;

namespace {
/// What the uses of a buffer ask of its layout.
struct Demands {
  /// Whether TMA or wgmma addresses it, which a plain layout cannot serve.
  bool needsPanels = false;
  bool needsCoreMatrices = false;
  /// Whether a warp walks it down the columns.
  bool wantsSwizzle = false;
  /// Foreign code sees the layout, so it gets no swizzle but the one asked for.
  bool isExposed = false, asksForSwizzle = false;
  int64_t maxSwizzle = kMaxSwizzle;
  /// A panel's width divides this many elements.
  int64_t columns;
  /// The first dimension that a tile spans.
  unsigned slotRank;
};
} // namespace

static void noteTile(Demands &demands, Prover &prover, const ViewChain &chain) {
  if (auto dims = getMemoryDims(prover, chain))
    for (int64_t dim : *dims)
      if (dim >= 0)
        demands.slotRank = std::min<unsigned>(demands.slotRank, dim);
}

/// Panels must not cut through the runs of `length` columns that `chain`
/// starts.
static void alignPanels(Demands &demands, Prover &prover,
                        const ViewChain &chain, int64_t length) {
  Poly start = chain.locate(Polys(chain.getShape().size())).coordinates.back();
  demands.columns =
      std::gcd(std::gcd(demands.columns, length), prover.getDivisor(start));
}

static void noteUse(Demands &demands, Prover &prover, OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<LoadOp, StoreOp, AtomicOp, WaitGroupOp, FillOp>(op) ||
      isForeignCode(op))
    return;
  ViewChain chain(prover, use.get());
  noteTile(demands, prover, chain);
  if (auto transfer = dyn_cast<TransferOpInterface>(op)) {
    if (std::optional<uint64_t> swizzle = transfer.getSwizzle()) {
      demands.wantsSwizzle = demands.asksForSwizzle = true;
      demands.maxSwizzle = std::min<int64_t>(demands.maxSwizzle, *swizzle);
    }
    if (isa<TmaLoadOp, TmaStoreOp>(op)) {
      demands.needsPanels = true;
      alignPanels(demands, prover, chain,
                  getSpanType(use.get()).getShape().back());
      return;
    }
    Value other = op->getOperand(1 - use.getOperandNumber());
    ViewChain otherChain(prover, other);
    for (unsigned dim : llvm::seq(chain.getShape().size()))
      demands.wantsSwizzle |=
          getSpanType(other).isInGlobalMemory() && chain.getShape()[dim] != 1 &&
          otherChain.isContiguousAlong(dim) && !chain.isContiguousAlong(dim);
    return;
  }

  demands.wantsSwizzle |= isa<MmaOp, FragmentCopyOp>(op);
  auto mma = dyn_cast<MmaOp>(op);
  if (!mma || !mma.getWarpgroup())
    return;
  demands.needsPanels = demands.needsCoreMatrices = true;
  bool isA = &use == &mma.getAMutable();
  if ((isA ? mma.getAMajor() : mma.getBMajor()) == Major::Col)
    alignPanels(demands, prover, chain, isA ? kWgmmaM : getWgmmaN(mma));
}

static std::optional<PanelSpec> choosePanels(const Demands &demands,
                                             SpanTypeInterface type) {
  int64_t elementBytes = type.getElementBytes(),
          rowBytes = demands.columns * elementBytes;
  bool hasRows = demands.slotRank + 1 < type.getRank();
  if (hasRows &&
      (demands.isExposed ? demands.asksForSwizzle : demands.wantsSwizzle))
    for (int64_t swizzle = demands.maxSwizzle; swizzle > kChunkBytes;
         swizzle /= 2)
      if (rowBytes % swizzle == 0)
        return PanelSpec{demands.slotRank, swizzle / elementBytes, swizzle};
  if (!demands.needsPanels || rowBytes % kChunkBytes != 0)
    return std::nullopt;
  int64_t chunk = kChunkBytes / elementBytes;
  int64_t width = demands.needsCoreMatrices
                      ? chunk
                      : std::min(demands.columns, kMaxTmaBoxExtent);
  while (demands.columns % width != 0)
    width -= chunk;
  return PanelSpec{demands.slotRank, width};
}

static void explainLayout(AllocOp alloc, const Demands &demands,
                          const PanelSpec &spec) {
  StringRef reader = demands.needsCoreMatrices ? "wgmma reads it"
                     : demands.needsPanels     ? "TMA addresses it"
                                               : "warps walk down its columns";
  if (spec.swizzle != 0)
    explainChoice(alloc,
                  "The shared buffer is swizzled by " + Twine(spec.swizzle) +
                      " bytes, so that a column falls in different banks: " +
                      reader + ".");
  else if (spec.width != alloc.getType().getShape().back())
    explainChoice(alloc, "The shared buffer is cut into panels of " +
                             Twine(spec.width) + " columns, because " + reader +
                             ".");
}

static void assignLayout(AllocOp alloc) {
  SpanTypeInterface type = alloc.getType();
  if (!hasStorage(alloc, Storage::Shared) || alloc.getLayout() ||
      !type.hasStaticShape() || type.getRank() == 0 ||
      type.getNumElements() == 0 || type.getNumElements() > INT32_MAX / 1024)
    return;
  Prover prover;
  Demands demands{.columns = type.getShape().back(),
                  .slotRank = type.getRank() - 1};
  bool isReshaped = false;
  for (OpOperand *use : getFinalUses(alloc)) {
    demands.isExposed |= isForeignCode(use->getOwner());
    if (ViewChain(prover, use->get()).getMemoryShape() !=
        prover.getShape(alloc)) {
      isReshaped = true;
      demands.needsPanels |= isa<TmaLoadOp, TmaStoreOp>(use->getOwner());
    } else {
      noteUse(demands, prover, *use);
    }
  }
  // Under another shape, only a dense layout has simple addresses.
  if (isReshaped && !demands.needsPanels)
    return;
  std::optional<PanelSpec> spec = choosePanels(demands, type);
  if (!spec)
    return;
  explainLayout(alloc, demands, *spec);
  alloc.setLayoutAttr(
      getPanelLayout(type.getShape(), type.getElementBytes(), *spec)
          .getAttr(alloc.getContext()));
}

namespace {
struct AssignSharedLayoutsPass
    : tileflow::impl::AssignSharedLayoutsBase<AssignSharedLayoutsPass> {
  void runOnOperation() override { getOperation().walk(assignLayout); }
};
} // namespace
