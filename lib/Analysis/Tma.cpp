//===- Tma.cpp - What TMA can move, and in which boxes --------------------===//

#include "croq/Analysis/Tma.h"

#include "croq/Analysis/IndexEmitter.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

std::optional<SmallVector<int64_t>>
croq::getMemoryDims(Prover &prover, const ViewChain &chain) {
  Polys indices = chain.addIndices();
  Polys origin = chain.locate(Polys(indices.size())).coordinates;
  SmallVector<int64_t> dims(indices.size(), -1);
  const Poly *next = indices.begin();
  for (auto [dim, coordinate] :
       llvm::enumerate(chain.locate(indices).coordinates)) {
    Poly step = coordinate - origin[dim];
    if (step == 0)
      continue;
    next = std::find_if(next, std::as_const(indices).end(),
                        [](const Poly &index) { return index != 0; });
    if (next == indices.end() || step != *next)
      return std::nullopt;
    dims[next++ - indices.begin()] = static_cast<int64_t>(dim);
  }
  for (auto [dim, index] : llvm::zip(dims, indices))
    if (dim < 0 && index != 0)
      return std::nullopt;
  return dims;
}

std::optional<std::string> croq::findTmaObstacle(Prover &prover, Operation *op,
                                                 Value global) {
  SpanTypeInterface type = getSpanType(global);
  if (!type.hasStaticShape() || type.getNumElements() == 0)
    return "its shape is not static, or is empty";
  if (type.getRank() == 0 ||
      type.getShape().back() * type.getElementBytes() % kTmaGlobalAlignment !=
          0)
    return "its rows are not a multiple of 16 bytes";
  ViewChain chain(prover, global);
  auto rank = static_cast<int64_t>(chain.getMemoryShape().size());
  if (rank > kMaxTmaRank)
    return "the array has more than 5 dimensions";
  std::optional<SmallVector<int64_t>> dims = getMemoryDims(prover, chain);
  if (!dims || dims->back() != rank - 1)
    return "it is not a dense box of the array, in the array's order";
  auto launch = op->getParentOfType<LaunchOp>();
  if (!launch || !llvm::all_of(chain.getMemoryShape(), [&](const Poly &extent) {
        return isAvailableBefore(prover, extent, launch);
      }))
    return "the array's shape is not known before the kernel starts";

  Facts facts = prover.getFacts(op);
  bool isLoad = global == op->getOperand(0);
  Element element = chain.locate(chain.addIndices());
  Facts inArray = facts;
  for (auto [coordinate, extent] :
       llvm::zip(element.coordinates, chain.getMemoryShape()))
    inArray.append({coordinate, extent - 1 - coordinate});
  for (const Guard &guard : element.guards) {
    auto followsFrom = [&](const Facts &known) {
      return llvm::all_of(guard.conditions, [&](const Poly &condition) {
        return prover.proves(condition, known);
      });
    };
    if (followsFrom(facts))
      continue;
    // A view may end where the array does, as one head of many does.
    if (!guard.isOutermost && !followsFrom(inArray))
      return "it may overhang another view, and TMA only knows the array's "
             "edges";
    if (isLoad && (guard.hasBorder || !guard.fillsWithZeroBits()))
      return "TMA fills only with zeros";
  }
  return std::nullopt;
}

bool croq::alwaysSuitsTma(Prover &prover, Operation *op, Value global) {
  ViewChain chain(prover, global);
  if (!chain.getRoot().getDefiningOp<AssumeLayoutOp>() ||
      findTmaObstacle(prover, op, global))
    return false;
  Polys strides = chain.getMemoryStrides();
  SpanTypeInterface type = chain.getRootType();
  int64_t multiple = kTmaGlobalAlignment / type.getElementBytes();
  return type.getAlignment() % kTmaGlobalAlignment == 0 &&
         strides.pop_back_val() == 1 && chain.getSkew(multiple) == 0 &&
         llvm::all_of(strides,
                      [&](const Poly &stride) {
                        return prover.isMultipleOf(stride, multiple);
                      }) &&
         chain.getMemoryShape() == prover.getShape(chain.getRoot());
}

std::optional<SmallVector<int64_t>> croq::getTmaBox(Prover &prover,
                                                    const ViewChain &shared) {
  SmallVector<int64_t> shape;
  for (const Poly &extent : shared.getShape())
    shape.push_back(extent.getConstant().value_or(0));
  if (!shared.getLayout() || llvm::is_contained(shape, 0))
    return std::nullopt;
  int64_t elementBytes = shared.getRootType().getElementBytes();

  auto fits = [&](ArrayRef<int64_t> box) {
    Polys first, inBox, coordinates;
    for (auto [extent, size] : llvm::zip(shape, box)) {
      first.push_back(prover.addIndex(extent / size) * size);
      inBox.push_back(prover.addIndex(size));
      coordinates.push_back(first.back() + inBox.back());
    }
    Poly start = shared.getOffset(first);
    return shared.getOffset(coordinates) - start ==
           dot(inBox, getDenseStrides(Polys(box.begin(), box.end())));
  };
  SmallVector<int64_t> box(shape.size(), 1);
  // Where a box has only some of the rows, the next one starts at its end.
  auto endsAligned = [&](size_t dim) {
    return dim + 1 == box.size() || box[dim] == shape[dim] ||
           llvm::product_of(box) * elementBytes % kTmaSharedAlignment == 0;
  };
  for (size_t dim : llvm::reverse(llvm::seq(shape.size())))
    for (box[dim] = std::min(shape[dim], kMaxTmaBoxExtent);
         box[dim] > 1 &&
         (shape[dim] % box[dim] != 0 || !endsAligned(dim) || !fits(box));)
      --box[dim];

  Polys first;
  for (auto [extent, size] : llvm::zip(shape, box))
    first.push_back(prover.addIndex(extent / size) * size);
  int64_t rowBytes = box.back() * elementBytes,
          swizzle = shared.getLayout()->getSwizzle();
  if (rowBytes % kTmaGlobalAlignment != 0 ||
      (swizzle != 0 && rowBytes != swizzle) ||
      !prover.isMultipleOf(shared.getOffset(first) * elementBytes,
                           kTmaSharedAlignment))
    return std::nullopt;
  return box;
}
