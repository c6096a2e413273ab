//===- Builders.cpp - Helpers that build views and indices ----------------===//

#include "croq/Dialect/TileFlow/IR/Builders.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Returns the static form of `sizes`, and appends the others to `dynamic`.
static SmallVector<int64_t> split(ArrayRef<OpFoldResult> sizes,
                                  SmallVectorImpl<Value> &dynamic) {
  return llvm::map_to_vector(sizes, [&](OpFoldResult size) {
    // The most negative constant must not pass for a dynamic size.
    if (std::optional<int64_t> constant = getConstantIntValue(size))
      return std::max(*constant, ShapedType::kDynamic + 1);
    dynamic.push_back(cast<Value>(size));
    return ShapedType::kDynamic;
  });
}

template <typename ViewType, typename... Args>
static ViewOp buildView(OpBuilder &builder, Location loc, Value base,
                        ValueRange parameters, Args... args) {
  Type type =
      ViewType::getChecked([&] { return emitError(loc); }, builder.getContext(),
                           getSpanType(base), args...);
  return type ? ViewOp::create(builder, loc, type, base, parameters) : nullptr;
}

ViewOp tileflow::buildPartitionView(OpBuilder &builder, Location loc,
                                    Value base, ArrayRef<OpFoldResult> tile,
                                    TypedAttr fill) {
  SmallVector<Value> parameters;
  SmallVector<int64_t> extents = split(tile, parameters);
  return buildView<PartitionViewType>(builder, loc, base, parameters,
                                      ArrayRef(extents), fill);
}

ViewOp tileflow::buildStridedView(OpBuilder &builder, Location loc, Value base,
                                  const StridedViewSpec &spec) {
  SmallVector<Value> parameters;
  SmallVector<int64_t> tile = split(spec.tile, parameters);
  SmallVector<int64_t> step = split(spec.step, parameters);
  SmallVector<int64_t> overlap = split(spec.overlap, parameters);
  SmallVector<int64_t> low = split(spec.low, parameters);
  SmallVector<int64_t> high = split(spec.high, parameters);
  SmallVector<int64_t> dilate = split(spec.dilate, parameters);
  return buildView<StridedViewType>(
      builder, loc, base, parameters, ArrayRef(tile), ArrayRef(step),
      ArrayRef(overlap), ArrayRef(low), ArrayRef(high), ArrayRef(dilate),
      ArrayRef(spec.order), spec.fill, spec.border);
}

ViewOp tileflow::buildWindowView(OpBuilder &builder, Location loc, Value base,
                                 ArrayRef<OpFoldResult> tile,
                                 ArrayRef<OpFoldResult> strides,
                                 ArrayRef<int64_t> order, TypedAttr fill) {
  SmallVector<Value> parameters;
  SmallVector<int64_t> extents = split(tile, parameters);
  SmallVector<int64_t> steps = split(strides, parameters);
  return buildView<WindowViewType>(builder, loc, base, parameters,
                                   ArrayRef(extents), ArrayRef(steps), order,
                                   fill);
}

TileOp tileflow::buildTile(OpBuilder &builder, Location loc, Value view,
                           ValueRange indices) {
  Type type = cast<TileViewTypeInterface>(view.getType()).getTileType();
  return TileOp::create(builder, loc, type, view, indices);
}

static Type getCheckedSpanType(Location loc, Storage storage, Type elementType,
                               ArrayRef<int64_t> shape) {
  if (failed(SpanType::verify([&] { return emitError(loc); }, storage,
                              elementType, shape, {}, {}, 0)))
    return {};
  return SpanType::get(storage, elementType, shape);
}

AllocOp tileflow::buildAlloc(OpBuilder &builder, Location loc, Storage storage,
                             Type elementType, ArrayRef<OpFoldResult> shape,
                             StringRef name, bool implicit) {
  SmallVector<Value> extents;
  Type type =
      getCheckedSpanType(loc, storage, elementType, split(shape, extents));
  return type ? AllocOp::create(builder, loc, type, extents, name, implicit)
              : nullptr;
}

ReshapeOp tileflow::buildReshape(OpBuilder &builder, Location loc, Value base,
                                 ArrayRef<OpFoldResult> shape) {
  SpanTypeInterface baseType = getSpanType(base);
  SmallVector<Value> extents;
  Type type =
      getCheckedSpanType(loc, baseType.getStorage(), baseType.getElementType(),
                         split(shape, extents));
  return type ? ReshapeOp::create(builder, loc, type, base, extents) : nullptr;
}

Sizes tileflow::buildExtents(OpBuilder &builder, Location loc, Value span) {
  Sizes extents;
  for (auto [dim, extent] : llvm::enumerate(getSpanType(span).getShape())) {
    if (ShapedType::isStatic(extent))
      extents.push_back(builder.getIndexAttr(extent));
    else
      extents.push_back(
          getAsOpFoldResult(builder.createOrFold<ExtentOp>(loc, span, dim)));
  }
  return extents;
}

Value tileflow::buildAffineExpr(OpBuilder &builder, Location loc,
                                AffineExpr expr, ValueRange dims,
                                ValueRange symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return arith::ConstantIndexOp::create(builder, loc, constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Value lhs = buildAffineExpr(builder, loc, binary.getLHS(), dims, symbols);
  Value rhs = buildAffineExpr(builder, loc, binary.getRHS(), dims, symbols);
  if (expr.getKind() == AffineExprKind::Add)
    return builder.createOrFold<arith::AddIOp>(loc, lhs, rhs);
  if (expr.getKind() == AffineExprKind::Mul)
    return builder.createOrFold<arith::MulIOp>(loc, lhs, rhs);
  if (expr.getKind() == AffineExprKind::CeilDiv)
    return builder.createOrFold<arith::CeilDivSIOp>(loc, lhs, rhs);
  Value quotient = builder.createOrFold<arith::FloorDivSIOp>(loc, lhs, rhs);
  if (expr.getKind() == AffineExprKind::FloorDiv)
    return quotient;
  return builder.createOrFold<arith::SubIOp>(
      loc, lhs, builder.createOrFold<arith::MulIOp>(loc, quotient, rhs));
}

Value tileflow::buildTileCount(OpBuilder &builder, Location loc, ViewOp view,
                               unsigned dim) {
  TileCount rule = *view.getType().getTileCount(dim);
  SmallVector<Value> extents = getValueOrCreateConstantIndexOp(
      builder, loc, buildExtents(builder, loc, view.getBase()));
  auto evaluate = [&](AffineExpr expr) {
    return buildAffineExpr(builder, loc, expr, extents, view.getParameters());
  };
  Value count = evaluate(rule.count);
  if (!rule.covered)
    return count;
  count = builder.createOrFold<arith::MaxSIOp>(
      loc, count, arith::ConstantIndexOp::create(builder, loc, 1));
  return builder.createOrFold<arith::MinSIOp>(loc, count,
                                              evaluate(rule.covered));
}
