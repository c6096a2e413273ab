//===- TileFlowInterfaces.h - Type and op interfaces ------------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_TILEFLOWINTERFACES_H
#define CROQ_DIALECT_TILEFLOW_IR_TILEFLOWINTERFACES_H

#include "croq/Dialect/TileFlow/IR/TileFlowDialect.h"
#include "mlir/IR/AffineMap.h"
#include "mlir/IR/OpDefinition.h"

namespace croq::tileflow {

/// The number of tiles along one index of a view. The expressions' dimensions
/// are the base's extents, and their symbols the view's parameters.
struct TileCount {
  mlir::AffineExpr count;
  /// If set, there is no tile where this is 0 and at least one elsewhere,
  /// whatever `count` is.
  mlir::AffineExpr covered;
};

/// A rule for a view's parameters: `value` is at least `minimum`.
struct ViewRequirement {
  mlir::AffineExpr value;
  int64_t minimum;
  /// As for `tileflow.assert`, with `{0}` for the value.
  std::string message;
};

namespace detail {
mlir::LogicalResult verifyTransfer(mlir::Operation *op);
mlir::LogicalResult verifyIndexedRegion(mlir::Operation *op);
} // namespace detail

} // namespace croq::tileflow

#include "croq/Dialect/TileFlow/IR/TileFlowTypeInterfaces.h.inc"

namespace croq::tileflow {
using SpanValue = mlir::TypedValue<SpanTypeInterface>;
using FutureValue = mlir::TypedValue<FutureTypeInterface>;

inline SpanTypeInterface getSpanType(mlir::Value span) {
  return llvm::cast<SpanTypeInterface>(span.getType());
}
} // namespace croq::tileflow

#include "croq/Dialect/TileFlow/IR/TileFlowOpInterfaces.h.inc"

#endif // CROQ_DIALECT_TILEFLOW_IR_TILEFLOWINTERFACES_H
