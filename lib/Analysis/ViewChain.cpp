//===- ViewChain.cpp - From a view's elements to memory -------------------===//

#include "croq/Analysis/ViewChain.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// The planner and the runtime align every buffer at least so far.
constexpr int64_t kBufferAlignment = 16;

bool Guard::fillsWithZeroBits() const {
  if (auto real = dyn_cast_or_null<FloatAttr>(fill))
    return real.getValue().isPosZero();
  return !fill || cast<IntegerAttr>(fill).getValue().isZero();
}

Facts Element::getConditions() const {
  Facts conditions;
  for (const Guard &guard : guards)
    llvm::append_range(conditions, guard.conditions);
  return conditions;
}

static bool isNotOne(const Poly &extent) { return extent != 1; }

bool croq::isSqueeze(Prover &prover, ReshapeOp reshape) {
  Polys from = prover.getShape(reshape.getBase());
  Polys to = prover.getShape(reshape);
  return llvm::equal(llvm::make_filter_range(from, isNotOne),
                     llvm::make_filter_range(to, isNotOne));
}

ViewChain::ViewChain(Prover &prover, Value span)
    : prover(&prover), root(span), shape(prover.getShape(span)) {
  while (Value parent = getParentSpan(root))
    root = parent;
  if (auto alloc = root.getDefiningOp<AllocOp>(); alloc && alloc.getLayout())
    layout.emplace(alloc.getLayoutAttr());

  for (; span != root; span = getParentSpan(span)) {
    if (auto tile = span.getDefiningOp<TileOp>()) {
      steps.push_back(getTileStep(tile));
    } else if (auto slice = span.getDefiningOp<SliceOp>()) {
      steps.push_back(getSliceStep(slice));
    } else {
      auto reshape = span.getDefiningOp<ReshapeOp>();
      // The root is contiguous, or the checks refuse the call.
      isReshaped =
          reshape.getBase() == root && !layout && !isSqueeze(prover, reshape);
      if (isReshaped)
        break;
      steps.push_back(getReshapeStep(reshape));
    }
  }
  memoryShape = prover.getShape(span);
}

ViewChain::Step ViewChain::getTileStep(TileOp tile) const {
  auto view = tile.getView().getDefiningOp<ViewOp>();
  TileViewTypeInterface type = view.getType();
  Polys parameters = prover->get(view.getParameters());
  Polys indices = prover->get(tile.getIndices());
  Step step{.parentShape = prover->getShape(view.getBase()),
            .origin = {},
            .axes = {},
            .isGuarded = true,
            .fill = type.getFill(),
            .border = type.getBorder()};
  for (AffineExpr start : type.getOriginMap().getResults())
    step.origin.push_back(prover->get(start, indices, parameters));
  for (unsigned dim : llvm::seq(tile.getType().getRank()))
    step.axes.push_back(
        {type.getBaseDim(dim),
         prover->get(type.getElementStep(dim), {}, parameters)});
  return step;
}

ViewChain::Step ViewChain::getSliceStep(SliceOp slice) const {
  Step step{.parentShape = prover->getShape(slice.getBase()),
            .origin = prover->get(slice.getIndices()),
            .axes = {}};
  while (step.origin.size() < step.parentShape.size()) {
    step.axes.push_back({step.origin.size(), 1});
    step.origin.push_back(0);
  }
  return step;
}

ViewChain::Step ViewChain::getReshapeStep(ReshapeOp reshape) const {
  Step step{.parentShape = prover->getShape(reshape.getBase()),
            .origin = {0},
            .axes = {}};
  Polys newShape = prover->getShape(reshape);
  step.isFlat = !isSqueeze(*prover, reshape) || step.parentShape.empty();
  if (step.isFlat) {
    for (const Poly &stride : getDenseStrides(newShape))
      step.axes.push_back({0, stride});
    return step;
  }
  step.origin.resize(step.parentShape.size());
  unsigned next = 0;
  for (const Poly &extent : newShape) {
    while (extent != 1 && step.parentShape[next] == 1)
      ++next;
    step.axes.push_back(extent == 1 ? std::pair(0u, Poly(0))
                                    : std::pair(next++, Poly(1)));
  }
  return step;
}

Poly ViewChain::foldBorder(const Poly &coordinate, const Poly &extent,
                           Border border) const {
  if (prover->proves(coordinate) && prover->proves(extent - 1 - coordinate))
    return coordinate;
  if (border == Border::Clamp)
    return prover->max(prover->min(coordinate, extent - 1), 0);
  if (border == Border::Wrap)
    return prover->mod(coordinate, prover->max(extent, 1));
  // The edge is not repeated, so the pattern has 2 * (extent - 1) elements.
  Poly period = prover->max(extent * 2 - 2, 1);
  Poly phase = prover->mod(coordinate, period);
  return prover->min(phase, period - phase);
}

Element ViewChain::locate(ArrayRef<Poly> coordinates, bool foldBorders) const {
  Element element{Polys(coordinates), {}};
  for (const Step &step : steps) {
    Polys inParent = step.origin;
    for (auto [axis, value] : llvm::zip_equal(step.axes, element.coordinates))
      inParent[axis.first] += value * axis.second;
    if (step.isFlat)
      inParent = prover->delinearize(inParent[0], step.parentShape);

    if (step.isGuarded) {
      bool hasBorder = step.border != Border::Fill;
      Guard guard{{},
                  step.fill,
                  hasBorder && !foldBorders,
                  step.parentShape == memoryShape && &step == &steps.back()};
      for (auto [value, extent] : llvm::zip(inParent, step.parentShape)) {
        if (hasBorder && foldBorders) {
          guard.conditions.push_back(extent - 1);
          value = foldBorder(value, extent, step.border);
        } else {
          guard.conditions.append({value, extent - 1 - value});
        }
      }
      llvm::erase_if(guard.conditions, [&](const Poly &condition) {
        return prover->getRange(condition).low >= 0;
      });
      if (!guard.conditions.empty())
        element.guards.push_back(std::move(guard));
    }
    element.coordinates = std::move(inParent);
  }
  return element;
}

Polys ViewChain::getMemoryStrides() const {
  if (isReshaped)
    return getDenseStrides(memoryShape);
  return llvm::map_to_vector<2>(
      llvm::seq(getRootType().getRank()),
      [&](unsigned dim) { return prover->getStride(root, dim); });
}

int64_t ViewChain::getAlignment() const {
  SpanTypeInterface type = getRootType();
  if (getRootSpan(root).getDefiningOp<AllocOp>() ||
      type.getStorage() == Storage::Host)
    return kBufferAlignment;
  return std::max(type.getAlignment(), type.getElementBytes());
}

Poly ViewChain::getOffset(const Element &element) const {
  if (layout)
    return layout->getInput(*prover, LayoutInput::Offset, element.coordinates);
  return prover->getOffset(root) + dot(element.coordinates, getMemoryStrides());
}

Polys ViewChain::addIndices() const {
  return llvm::map_to_vector<2>(
      shape, [&](const Poly &extent) { return prover->addIndex(extent); });
}

bool ViewChain::isContiguousAlong(unsigned dim) const {
  Polys first(shape.size()), second = first;
  second[dim] = 1;
  Element from = locate(first), to = locate(second);
  // Whatever a parameter's strides are, its last dimension is the best guess.
  return !from.coordinates.empty() &&
         to.coordinates.back() - from.coordinates.back() == 1;
}

Poly ViewChain::getSkew(int64_t width) const {
  return prover->mod(locate(Polys(shape.size())).coordinates.back(), width);
}

int64_t ViewChain::getVectorWidth(unsigned dim, int64_t limit,
                                  const Poly &skew) const {
  limit = std::min(limit, getAlignment() / getRootType().getElementBytes());
  Polys coordinates = addIndices();
  for (int64_t width = limit; width > 1; width /= 2) {
    Poly lane = prover->addIndex(width);
    coordinates[dim] =
        prover->addIndex(prover->ceilDiv(shape[dim] + skew, width)) * width +
        lane - skew;
    Poly start = getOffset(coordinates) - lane;
    if (!prover->dependsOn(start, lane) && prover->isMultipleOf(start, width))
      return width;
  }
  return 1;
}
