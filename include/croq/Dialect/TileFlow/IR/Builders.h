//===- Builders.h - Helpers that build views and indices --------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_BUILDERS_H
#define CROQ_DIALECT_TILEFLOW_IR_BUILDERS_H

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

namespace croq::tileflow {

using Sizes = llvm::SmallVector<mlir::OpFoldResult, 4>;

/// The lists of a strided view. All but `tile` may be empty.
struct StridedViewSpec {
  Sizes tile, step, overlap, low, high, dilate;
  llvm::SmallVector<int64_t, 4> order;
  mlir::TypedAttr fill;
  Border border = Border::Fill;
};

// Constants go into the view's type, and other values become its parameters.
// After an error at `loc`, the result is null.

ViewOp buildPartitionView(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value base,
                          llvm::ArrayRef<mlir::OpFoldResult> tile,
                          mlir::TypedAttr fill = {});
ViewOp buildStridedView(mlir::OpBuilder &builder, mlir::Location loc,
                        mlir::Value base, const StridedViewSpec &spec);
ViewOp buildWindowView(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value base,
                       llvm::ArrayRef<mlir::OpFoldResult> tile,
                       llvm::ArrayRef<mlir::OpFoldResult> strides = {},
                       llvm::ArrayRef<int64_t> order = {},
                       mlir::TypedAttr fill = {});

TileOp buildTile(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value view,
                 mlir::ValueRange indices);

AllocOp buildAlloc(mlir::OpBuilder &builder, mlir::Location loc,
                   Storage storage, mlir::Type elementType,
                   llvm::ArrayRef<mlir::OpFoldResult> shape,
                   llvm::StringRef name = {}, bool implicit = false);

ReshapeOp buildReshape(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value base,
                       llvm::ArrayRef<mlir::OpFoldResult> shape);

/// The extents of a span, as attributes where they are static.
Sizes buildExtents(mlir::OpBuilder &builder, mlir::Location loc,
                   mlir::Value span);

/// Evaluates an expression of a view type with `arith` ops.
mlir::Value buildAffineExpr(mlir::OpBuilder &builder, mlir::Location loc,
                            mlir::AffineExpr expr, mlir::ValueRange dims,
                            mlir::ValueRange symbols);

/// The number of tiles along a bounded index of `view`, in `arith` ops.
mlir::Value buildTileCount(mlir::OpBuilder &builder, mlir::Location loc,
                           ViewOp view, unsigned dim);

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_BUILDERS_H
