//===- FragmentOps.cpp - Fragments and tensor cores -----------------------===//

#include "Syntax.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

LogicalResult MmaOp::verify() {
  SpanTypeInterface a = getA().getType(), b = getB().getType();
  SpanTypeInterface accumulator = getAccumulator().getType();
  if (accumulator.getStorage() != Storage::Register)
    return emitError() << "an accumulator is a fragment, not "
                       << describe(accumulator);
  for (SpanTypeInterface type : {a, b, accumulator})
    if (type.getRank() != 2 || !type.hasStaticShape())
      return emitError() << "MMA multiplies matrices of static shape, not "
                         << describe(type);

  unsigned aK = getKDim(getAMajor()), bK = getKDim(getBMajor());
  if (a.getShape()[aK] != b.getShape()[bK])
    return emitError() << "the operands disagree on K: " << describe(a)
                       << " has " << a.getShape()[aK] << ", and " << describe(b)
                       << " has " << b.getShape()[bK];
  int64_t product[] = {a.getShape()[1 - aK], b.getShape()[1 - bK]};
  if (accumulator.getShape() != ArrayRef(product))
    return emitError() << "the product is [" << product[0] << ", " << product[1]
                       << "], but the accumulator is " << describe(accumulator);

  FutureValue future = getFuture();
  if (future && (getGrouped() || future.getType().getEngine() != Engine::Mma ||
                 future.getType().getDataType() != accumulator))
    return emitOpError() << "gives "
                         << FutureType::get(Engine::Mma, accumulator)
                         << ", and only if it is not grouped";
  return success();
}

static bool mayBeEqual(ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
  return std::ranges::equal(lhs, rhs, std::not_fn(staticallyDiffer));
}

static LogicalResult verifySameShape(Operation *op, Value lhs, Value rhs) {
  if (mayBeEqual(getSpanType(lhs).getShape(), getSpanType(rhs).getShape()))
    return success();
  return op->emitError() << "the shapes of " << describe(lhs.getType())
                         << " and " << describe(rhs.getType()) << " differ";
}

LogicalResult FragmentCopyOp::verify() {
  SpanTypeInterface source = getSource().getType(), dest = getDest().getType();
  if (source.getStorage() != Storage::Register &&
      dest.getStorage() != Storage::Register)
    return emitError() << "neither " << describe(source) << " nor "
                       << describe(dest) << " is a fragment";
  if (getOutside() && getOutside()->getType() != dest.getScalarType())
    return emitOpError() << "needs an outside value of type "
                         << dest.getScalarType();
  return verifySameShape(*this, getSource(), getDest());
}

static LogicalResult verifyMonoid(Operation *op, Combiner kind, Value dest) {
  if (!llvm::is_contained(
          {Combiner::Add, Combiner::Mul, Combiner::Min, Combiner::Max}, kind))
    return op->emitOpError("folds with add, mul, min or max");
  SpanTypeInterface type = getSpanType(dest);
  if (type.getElementType().isInteger(1) ||
      (isa<FloatType>(type.getElementType()) && type.getElementBytes() == 1))
    return op->emitError() << "cannot fold into " << describe(type)
                           << ": use a wider element type";
  return success();
}

LogicalResult ReduceOp::verify() {
  SpanTypeInterface source = getSource().getType(), dest = getDest().getType();
  llvm::SmallDenseSet<int64_t> axes;
  for (int64_t axis : getAxes()) {
    if (failed(verifyDim(*this, source, axis)))
      return failure();
    if (!axes.insert(axis).second)
      return emitError() << "axis " << axis << " is named twice";
  }
  if (axes.empty())
    return emitError("a reduction needs an axis");

  SmallVector<int64_t> kept;
  for (auto [dim, extent] : llvm::enumerate(source.getShape()))
    if (!axes.contains(static_cast<int64_t>(dim)))
      kept.push_back(extent);
  if (kept.empty())
    kept.push_back(1);
  if (getPartial())
    kept.push_back(ShapedType::kDynamic);
  if (!mayBeEqual(kept, dest.getShape()))
    return emitError() << "reducing " << describe(source) << " along ["
                       << getAxes() << "] gives "
                       << describe(SpanType::get(dest.getStorage(),
                                                 dest.getElementType(), kept))
                       << ", but the destination is " << describe(dest);

  if (getFactor() && getKind() != Combiner::Add)
    return emitOpError("takes a factor only for a sum");
  if (getFactor() && failed(verifySameShape(*this, getSource(), getFactor())))
    return failure();
  if (SpanValue position = getPosition()) {
    if ((getKind() != Combiner::Min && getKind() != Combiner::Max) ||
        axes.size() != 1 || getAccumulate())
      return emitError("a position is that of a minimum or a maximum along one "
                       "axis, and does not accumulate");
    Type index = position.getType().getElementType();
    if (!index.isInteger(32) && !index.isInteger(64))
      return emitError() << "positions are 32 or 64-bit integers, not "
                         << describe(index);
    if (failed(verifySameShape(*this, getDest(), position)))
      return failure();
  }
  return verifyMonoid(*this, getKind(), getDest());
}

LogicalResult ScanOp::verify() {
  return success(
      succeeded(verifyDim(*this, getSource().getType(), getAxis())) &&
      succeeded(verifySameShape(*this, getSource(), getDest())) &&
      succeeded(verifyMonoid(*this, getKind(), getDest())));
}

LogicalResult AllReduceOp::verify() {
  SpanTypeInterface type = getFragment().getType();
  if (type.getStorage() != Storage::Register)
    return emitError() << "only a fragment has partial sums, not "
                       << describe(type);
  return verifyMonoid(*this, Combiner::Add, getFragment());
}
