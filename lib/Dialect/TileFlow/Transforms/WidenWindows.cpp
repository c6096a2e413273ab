//===- WidenWindows.cpp - Imports on 16-byte boundaries -------------------===//

#include "PassDetail.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_WIDENWINDOWS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Whether `copy` alone fills its destination, whose other users can do without
/// aligned rows.
static bool ownsDest(CopyOp copy) {
  auto alloc = copy.getDest().getDefiningOp<AllocOp>();
  if (!alloc || !hasStorage(alloc, Storage::Shared) || copy.getSwizzle())
    return false;
  return llvm::all_of(getFinalUses(alloc), [&](OpOperand *use) {
    Operation *user = use->getOwner();
    return user == copy || isa<StoreOp, AtomicOp>(user) ||
           (!isa<MmaOp, TmaStoreOp>(user) && !isForeignCode(user) &&
            !hasEffect<MemoryEffects::Write>(user, use->get()));
  });
}

static bool precedesAllUsers(CopyOp copy, AllocOp alloc) {
  return llvm::all_of(alloc->getUsers(), [&](Operation *user) {
    Operation *statement = copy->getBlock()->findAncestorOpInBlock(*user);
    return statement && !statement->isBeforeInBlock(copy);
  });
}

/// The same window as `tile`, with rows of `columns` that start `skew` earlier.
static Value buildWiderTile(ImplicitLocOpBuilder &builder, Prover &prover,
                            TileOp tile, const Poly &columns,
                            const Poly &skew) {
  IndexEmitter emitter(prover, builder);
  auto view = tile.getView().getDefiningOp<ViewOp>();
  TileViewTypeInterface type = view.getType();
  Polys parameters = prover.get(view.getParameters()),
        indices = prover.get(tile.getIndices());
  Polys shape = prover.getShape(tile), origin, dilation;
  shape.back() = columns;
  StridedViewSpec spec;
  for (unsigned dim : llvm::seq(shape.size())) {
    unsigned baseDim = type.getBaseDim(dim);
    spec.order.push_back(baseDim);
    origin.push_back(prover.get(type.getOriginMap().getResult(baseDim), indices,
                                parameters));
    dilation.push_back(prover.get(type.getElementStep(dim), {}, parameters));
  }
  origin.back() += -skew;
  // With steps of 1, a tile's index is its origin.
  spec.tile = emitter.emitFolded(shape);
  spec.step.assign(shape.size(), builder.getIndexAttr(1));
  spec.dilate = emitter.emitFolded(dilation);
  spec.fill = type.getFill();
  spec.border = type.getBorder();
  Value wider = buildStridedView(builder, tile.getLoc(), view.getBase(), spec);
  return buildTile(builder, tile.getLoc(), wider, emitter.emit(origin));
}

/// Whether the tile walks each dimension of its base once.
static bool isBox(TileViewTypeInterface type) {
  unsigned rank = type.getBaseType().getRank();
  SmallVector<unsigned> walked;
  for (unsigned dim : llvm::seq(type.getTileType().getRank()))
    walked.push_back(type.getBaseDim(dim));
  llvm::sort(walked);
  return llvm::equal(walked, llvm::seq(rank));
}

static void widen(CopyOp copy, ArrayRef<Access> writes) {
  auto tile = copy.getSource().getDefiningOp<TileOp>();
  if (!tile || !tile.getType().isInGlobalMemory() ||
      tile.getType().getRank() == 0 || !isBox(tile.getView().getType()) ||
      !ownsDest(copy))
    return;
  Prover prover;
  OverlapAnalysis overlaps(prover);
  // The extra columns must not race with anything.
  if (llvm::any_of(writes, [&](const Access &write) {
        return write.isWrite &&
               overlaps.mayAlias(write.getRoot(), getRootSpan(tile));
      }))
    return;
  ViewChain source(prover, tile);
  Polys shape = source.getShape();
  unsigned last = shape.size() - 1;
  int64_t width = kMaxAccessBytes / tile.getType().getElementBytes();
  Poly skew = source.getSkew(width);
  Poly columns =
      prover.ceilDiv(shape[last] + prover.getRange(skew).high, width) * width;
  if (columns == shape[last] || shape != prover.getShape(copy.getDest()) ||
      llvm::is_contained(shape, 0) ||
      prover.getRange(product(shape)).low > getArch(copy).maxSharedBytes ||
      prover.getRange(shape[last]).high < 2 * width ||
      !source.isContiguousAlong(last) ||
      source.getVectorWidth(last, width, skew) != width)
    return;

  auto alloc = copy.getDest().getDefiningOp<AllocOp>();
  bool staysInPlace = isAvailableBefore(prover, skew, alloc) &&
                      isAvailableBefore(prover, product(shape), alloc);
  if (!staysInPlace && !precedesAllUsers(copy, alloc))
    return;
  explainChoice(
      copy, "The import takes a few more columns, so that its rows start and "
            "end on 16-byte boundaries.");
  ImplicitLocOpBuilder builder(copy.getLoc(), copy);
  Value wider = buildWiderTile(builder, prover, tile, columns, skew);
  if (staysInPlace)
    builder.setInsertionPoint(alloc);
  IndexEmitter emitter(prover, builder);
  Polys widerShape = shape, origin(shape.size());
  widerShape[last] = columns;
  origin[last] = skew;
  Value buffer = buildAlloc(
      builder, alloc.getLoc(), Storage::Shared, tile.getType().getElementType(),
      emitter.emitFolded(widerShape), alloc.getName().value_or(""));
  Sizes extents = buildExtents(builder, copy.getLoc(), alloc);
  alloc.replaceAllUsesWith(
      buildWindow(builder, buffer, extents, emitter.emit(origin)));
  alloc.erase();
  copy->setOperands({wider, buffer});
}

namespace {
struct WidenWindowsPass : tileflow::impl::WidenWindowsBase<WidenWindowsPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation())) {
      SmallVector<Access> writes = getNestedAccesses(launch);
      llvm::erase_if(writes, [](const Access &access) {
        return !access.isWrite || !getSpanType(access.span).isInGlobalMemory();
      });
      for (CopyOp copy : collect<CopyOp>(launch))
        widen(copy, writes);
      if (failed(refreshTypes(launch)))
        return signalPassFailure();
    }
  }
};
} // namespace
