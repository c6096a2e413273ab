//===- NeighbourWindows.cpp - Windows at uneven distances -----------------===//

#include "NeighbourWindows.h"
#include "Valuation.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
/// The elements of its base that a window covers, if `runs` holds.
struct Box {
  Polys starts, ends, extents;
  Facts runs;
};
} // namespace

/// Looks through what a failed check would put in a value's place.
static Polys getIntended(Prover &prover, Polys polys) {
  for (Poly &poly : polys)
    poly = prover.substitute(poly, [&](AtomId id) -> std::optional<Poly> {
      auto select = prover[id].value
                        ? prover[id].value.getDefiningOp<arith::SelectOp>()
                        : nullptr;
      if (!select || llvm::none_of(select.getCondition().getUsers(),
                                   llvm::IsaPred<AssertOp>))
        return std::nullopt;
      return getIntended(prover, {prover.get(select.getTrueValue())})[0];
    });
  return polys;
}

static bool writesWholeWindow(Prover &prover, const Access &store) {
  return isa<FillOp>(store.op) ||
         (isa<CopyOp, TmaStoreOp>(store.op) &&
          getIntended(prover, prover.getShape(store.op->getOperand(0))) ==
              getIntended(prover, prover.getShape(store.span)));
}

static std::optional<Box> getBox(Prover &prover, TileOp tile) {
  auto view = tile.getView().getDefiningOp<ViewOp>();
  TileViewTypeInterface type = view.getType();
  Polys parameters = prover.get(view.getParameters());
  Polys indices = prover.get(tile.getIndices()),
        shape = getIntended(prover, prover.getShape(tile));
  Box box{{}, {}, prover.getShape(view.getBase()), {}};
  for (AffineExpr start : type.getOriginMap().getResults())
    box.starts.push_back(prover.get(start, indices, parameters));
  if (shape.size() != box.starts.size())
    return std::nullopt;
  box.ends = box.starts;
  for (auto [dim, extent] : llvm::enumerate(shape)) {
    if (prover.get(type.getElementStep(dim), {}, parameters) != 1)
      return std::nullopt;
    box.ends[type.getBaseDim(dim)] += extent;
  }
  return box;
}

/// Adds when `op` runs in an instance of `level`, if that can be told.
static bool addControl(Prover &prover, Operation *op, Operation *level,
                       Facts &runs) {
  Valuation values(prover);
  for (; op->getParentOp() != level; op = op->getParentOp()) {
    Operation *parent = op->getParentOp();
    if (isBranch(parent)) {
      runs.push_back(values.getTruth(op->getParentRegion()));
      continue;
    }
    if (!isa<IndexedRegionOpInterface>(parent))
      return false;
    for (const Poly &operand : prover.get(parent->getOperands()))
      if (prover.hasLeaf(operand, [&](AtomId id) {
            return isDefinedIn(prover[id], level);
          }))
        return false;
  }
  return true;
}

void tileflow::requireNeighboursApart(Prover &prover, Obligations &obligations,
                                      const Access &store, Operation *level,
                                      const Twine &message) {
  auto tile = store.span.getDefiningOp<TileOp>();
  if (!tile || !writesWholeWindow(prover, store))
    return;
  Value base = tile.getView().getDefiningOp<ViewOp>().getBase();
  std::optional<Box> box = getBox(prover, tile);
  if (!box || level->isAncestor(base.getParentBlock()->getParentOp()) ||
      !addControl(prover, store.op, level, box->runs))
    return;
  // An instance cannot know what its neighbour has loaded.
  for (const Poly &poly : llvm::concat<Poly>(box->starts, box->ends, box->runs))
    if (prover.hasLeaf(poly, [&](AtomId id) {
          return isDefinedIn(prover[id], level) && !prover[id].upper;
        }))
      return;

  for (auto [argument, bound] :
       llvm::zip(level->getRegion(0).getArguments(),
                 cast<IndexedRegionOpInterface>(level).getBounds())) {
    Poly index = prover.get(argument);
    if (llvm::none_of(box->starts, [&](const Poly &start) {
          return prover.dependsOn(start, index);
        }))
      continue;
    auto next = [&](const Poly &poly) {
      return prover.substitute(poly, index, index + 1);
    };
    Poly isApart = index + 1 - prover.get(bound);
    for (const Poly &runs : box->runs)
      isApart = prover.max(isApart, -next(runs) - 1);
    for (auto [start, end, extent] :
         llvm::zip(box->starts, box->ends, box->extents))
      isApart = prover.max(isApart,
                           prover.max(prover.max(start, next(start)), 0) -
                               prover.min(prover.min(end, next(end)), extent));
    obligations.require(
        store.op,
        {store.op->getLoc(), {isApart}, message.str(), {index, index + 1}});
  }
}
