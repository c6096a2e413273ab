//===- SpanOps.cpp - Buffers, views and element access --------------------===//

#include "Syntax.h"
#include "croq/Dialect/TileFlow/IR/Builders.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Checks the result of an op that takes its dynamic extents as operands.
static LogicalResult verifyNewShape(Operation *op, SpanTypeInterface type,
                                    ValueRange dynamicExtents) {
  size_t expected = llvm::count_if(type.getShape(), ShapedType::isDynamic);
  if (dynamicExtents.size() != expected)
    return op->emitOpError()
           << "needs " << expected << " extents for " << describe(type)
           << ", but has " << dynamicExtents.size();
  for (unsigned dim : llvm::seq(type.getRank()))
    if (type.getSymbol(dim) || ShapedType::isStatic(type.getStride(dim)) ||
        type.getAlignment() != 0)
      return op->emitOpError()
             << "cannot state symbols, strides or an alignment in its result";
  return success();
}

LogicalResult tileflow::verifyIndices(Operation *op, Value span,
                                      ValueRange indices) {
  SpanTypeInterface type = getSpanType(span);
  if (indices.size() == type.getRank())
    return success();
  return op->emitError() << "an element of " << describe(type) << " needs "
                         << type.getRank() << " indices, but has "
                         << indices.size();
}

void AllocOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  if (getName())
    setName(getResult(), *getName());
}

LogicalResult AllocOp::verify() {
  SpanTypeInterface type = getType();
  if (failed(verifyNewShape(*this, type, getDynamicExtents())))
    return failure();
  Storage storage = type.getStorage();
  if (storage == Storage::Register && !type.hasStaticShape())
    return emitError() << "a register buffer needs a static shape, but this is "
                       << describe(type);
  if (getOffset() && storage != Storage::Shared)
    return emitOpError("has an offset, but is not in shared memory");
  if (!getLayout())
    return success();
  if (!type.hasStaticShape())
    return emitOpError("has a layout, which needs a static shape");
  SmallVector<uint64_t> covered(type.getRank(), 1);
  for (DigitAttr digit : getLayout()->getDigits()) {
    if (digit.getDim() < 0)
      continue;
    if (failed(verifyDim(*this, type, digit.getDim())))
      return failure();
    uint64_t &count = covered[digit.getDim()];
    count = llvm::SaturatingMultiply<uint64_t>(count, digit.getSize());
  }
  for (auto [dim, count, extent] : llvm::enumerate(covered, type.getShape()))
    if (std::cmp_less(count, extent))
      return emitOpError() << "has a layout for " << count << " of the "
                           << extent << " elements along dimension " << dim;
  return success();
}

/// Whether `expr` names only `dims` dimensions and the parameters of `type`.
static bool isWithin(AffineExpr expr, unsigned dims,
                     TileViewTypeInterface type) {
  return !expr || !expr.walk([&](AffineExpr part) {
                         auto dim = dyn_cast<AffineDimExpr>(part);
                         auto symbol = dyn_cast<AffineSymbolExpr>(part);
                         return (dim && dim.getPosition() >= dims) ||
                                        (symbol && symbol.getPosition() >=
                                                       type.getNumParameters())
                                    ? WalkResult::interrupt()
                                    : WalkResult::advance();
                       })
                       .wasInterrupted();
}

static LogicalResult verifyViewRules(ViewOp op) {
  TileViewTypeInterface type = op.getType();
  SpanTypeInterface base = type.getBaseType();
  auto emitError = [&] { return op.emitOpError("has a type whose "); };
  for (unsigned dim : llvm::seq(type.getTileShapeMap().getNumResults()))
    if (!isWithin(type.getElementStep(dim), 0, type))
      return emitError() << "element step " << dim
                         << " uses more than its parameters";
  for (unsigned dim : llvm::seq(type.getIndexRank()))
    if (std::optional<TileCount> rule = type.getTileCount(dim);
        rule && (!isWithin(rule->count, base.getRank(), type) ||
                 !isWithin(rule->covered, base.getRank(), type)))
      return emitError()
             << "tile count " << dim
             << " uses more than its parameters and the base's extents";
  if (TypedAttr fill = type.getFill();
      fill && fill.getType() != base.getScalarType())
    return emitError() << "fill value is " << fill.getType() << ", not "
                       << base.getScalarType();
  return success();
}

/// Passes rely on these, and a type from another dialect may get them wrong.
static LogicalResult verifyViewInterface(ViewOp op) {
  TileViewTypeInterface type = op.getType();
  AffineMap shape = type.getTileShapeMap(), origin = type.getOriginMap();
  unsigned baseRank = type.getBaseType().getRank();
  auto emitError = [&] { return op.emitOpError("has a type whose "); };
  if (origin.getNumResults() != baseRank)
    return emitError() << "origin map needs " << baseRank
                       << " results, one for each dimension of the base, but "
                          "has "
                       << origin.getNumResults();
  if (shape.getNumDims() != 0 ||
      std::max(shape.getNumSymbols(), origin.getNumSymbols()) >
          type.getNumParameters())
    return emitError() << "maps use more than its parameters and its index";
  for (unsigned dim : llvm::seq(shape.getNumResults()))
    if (type.getBaseDim(dim) >= baseRank)
      return emitError() << "tile walks dimension " << type.getBaseDim(dim)
                         << " of a base of rank " << baseRank;
  if (!isa<TileFlowDialect>(type.getDialect()) && failed(verifyViewRules(op)))
    return failure();
  SmallVector<int64_t> extents;
  for (AffineExpr extent : shape.getResults()) {
    auto constant = dyn_cast<AffineConstantExpr>(extent);
    extents.push_back(constant ? constant.getValue() : ShapedType::kDynamic);
  }
  return verifyShape([&] { return op.emitOpError(); }, extents);
}

LogicalResult ViewOp::verify() {
  if (failed(verifyViewInterface(*this)))
    return failure();
  if (getParameters().size() == getType().getNumParameters())
    return success();
  return emitOpError() << "needs " << getType().getNumParameters()
                       << " parameters for its type, but has "
                       << getParameters().size();
}

LogicalResult TileOp::verify() {
  unsigned rank = getView().getType().getIndexRank();
  if (getIndices().size() == rank)
    return success();
  return emitError() << "a tile of this view needs " << rank
                     << " indices, but has " << getIndices().size();
}

LogicalResult TileOp::canonicalize(TileOp op, PatternRewriter &rewriter) {
  auto view = op.getView().getDefiningOp<ViewOp>();
  auto strided = dyn_cast<StridedViewType>(op.getView().getType());
  if (!view || !strided || !strided.isPartition())
    return failure();
  ViewOp partition = buildPartitionView(
      rewriter, view.getLoc(), view.getBase(),
      getAsIndexOpFoldResult(op.getContext(), strided.getTile()),
      strided.getFill());
  rewriter.modifyOpInPlace(op, [&] { op.getViewMutable().assign(partition); });
  return success();
}

LogicalResult GridOp::verify() {
  TileViewTypeInterface type = getView().getType();
  if (getDim() >= type.getIndexRank())
    return emitError() << "a grid of rank " << type.getIndexRank()
                       << " has no dimension " << getDimAttr().getInt();
  if (!type.getTileCount(getDim()))
    return emitError("this view has no grid: its index is not bounded");
  return success();
}

OpFoldResult GridOp::fold(FoldAdaptor adaptor) {
  TileViewTypeInterface type = getView().getType();
  SmallVector<AffineExpr> extents;
  for (auto [dim, extent] : llvm::enumerate(type.getBaseType().getShape()))
    extents.push_back(ShapedType::isDynamic(extent)
                          ? getAffineDimExpr(dim, getContext())
                          : getAffineConstantExpr(extent, getContext()));
  auto evaluate = [&](AffineExpr expr) {
    return dyn_cast<AffineConstantExpr>(expr.replaceDims(extents));
  };
  TileCount rule = *type.getTileCount(getDim());
  AffineConstantExpr count = evaluate(rule.count);
  AffineConstantExpr covered = rule.covered ? evaluate(rule.covered) : nullptr;
  if (!count || (rule.covered && !covered))
    return {};
  int64_t tiles = count.getValue();
  if (covered)
    tiles = std::min(std::max<int64_t>(tiles, 1), covered.getValue());
  return IntegerAttr::get(getType(), tiles);
}

LogicalResult SliceOp::inferReturnTypes(MLIRContext *context,
                                        std::optional<Location> loc,
                                        Adaptor adaptor,
                                        SmallVectorImpl<Type> &types) {
  auto base = dyn_cast<SpanTypeInterface>(adaptor.getBase().getType());
  size_t count = adaptor.getIndices().size();
  if (!base || base.getStorage() == Storage::Register)
    return emitOptionalError(loc, "only a span in memory has slices");
  if (count > base.getRank())
    return emitOptionalError(loc, describe(base), " takes at most ",
                             base.getRank(), " indices, not ", count);
  types.push_back(SpanType::get(base.getStorage(), base.getElementType(),
                                base.getShape().drop_front(count)));
  return success();
}

LogicalResult ReshapeOp::verify() {
  SpanTypeInterface from = getBase().getType(), to = getType();
  if (failed(verifyNewShape(*this, to, getDynamicExtents())))
    return failure();
  if (from.getStorage() != to.getStorage() ||
      from.getElementType() != to.getElementType())
    return emitOpError("cannot change the storage or the element type");
  if (from.getStorage() == Storage::Register)
    return emitError("views of a fragment are not supported");
  if (from.hasStaticShape() && to.hasStaticShape() &&
      from.getNumElements() != to.getNumElements())
    return emitError() << "cannot view " << describe(from) << " ("
                       << from.getNumElements() << " elements) as "
                       << describe(to) << " (" << to.getNumElements()
                       << " elements)";
  return success();
}

LogicalResult LoadOp::verify() {
  return verifyIndices(*this, getSpan(), getIndices());
}

LogicalResult StoreOp::verify() {
  return verifyIndices(*this, getSpan(), getIndices());
}
