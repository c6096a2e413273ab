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

LogicalResult FragmentCopyOp::verify() {
  SpanTypeInterface source = getSource().getType(), dest = getDest().getType();
  if (source.getStorage() != Storage::Register &&
      dest.getStorage() != Storage::Register)
    return emitError() << "neither " << describe(source) << " nor "
                       << describe(dest) << " is a fragment";
  if (source.getRank() != dest.getRank() ||
      !std::ranges::equal(
          source.getShape(), dest.getShape(),
          [](int64_t from, int64_t to) { return !staticallyDiffer(from, to); }))
    return emitError() << "cannot copy " << describe(source) << " to "
                       << describe(dest) << ": the shapes differ";
  return success();
}
