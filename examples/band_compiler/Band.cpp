//===- Band.cpp - A dialect with one tile view ----------------------------===//

#include "Band.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace band;
using croq::tileflow::SpanTypeInterface;
using croq::tileflow::TileCount;

#include "BandDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "BandTypes.cpp.inc"

void BandDialect::initialize() { addTypes<DiagonalType>(); }

LogicalResult DiagonalType::verify(function_ref<InFlightDiagnostic()> emitError,
                                   SpanTypeInterface base, int64_t size,
                                   int64_t step, int64_t shift) {
  if (base.getRank() != 2)
    return emitError() << "only a matrix has a diagonal";
  if (size < 1 || step < 1)
    return emitError() << "the size and the step must be positive";
  return success();
}

AffineMap DiagonalType::getTileShapeMap() const {
  AffineExpr size = getAffineConstantExpr(getSize(), getContext());
  return AffineMap::get(0, 0, {size, size}, getContext());
}

AffineMap DiagonalType::getOriginMap() const {
  AffineExpr row = getAffineDimExpr(0, getContext()) * getStep();
  return AffineMap::get(1, 0, {row, row + getShift()}, getContext());
}

std::optional<TileCount> DiagonalType::getTileCount(unsigned) const {
  AffineExpr rows = getAffineDimExpr(0, getContext());
  return TileCount{rows.ceilDiv(getStep()), {}};
}
