//===- Scalars.h - Monoids and conversions on elements ----------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_SCALARS_H
#define CROQ_DIALECT_TILEFLOW_IR_SCALARS_H

#include "croq/Dialect/TileFlow/IR/TileFlowTypes.h"
#include "mlir/IR/Builders.h"

namespace croq::tileflow {

// Values are signless; the element types say which integers are unsigned.

mlir::TypedAttr getIdentity(Combiner kind, mlir::Type elementType);

/// A NaN propagates through `min` and `max`.
mlir::Value buildCombine(mlir::ImplicitLocOpBuilder &builder, Combiner kind,
                         mlir::Type elementType, mlir::Value lhs,
                         mlir::Value rhs);

mlir::Value buildConversion(mlir::ImplicitLocOpBuilder &builder,
                            mlir::Value value, mlir::Type from, mlir::Type to);

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_SCALARS_H
