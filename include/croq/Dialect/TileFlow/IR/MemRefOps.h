//===- MemRefOps.h - Between spans and memrefs ------------------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_MEMREFOPS_H
#define CROQ_DIALECT_TILEFLOW_IR_MEMREFOPS_H

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/MemRefOps.h.inc"

namespace croq::tileflow {

/// The span that holds the elements of `memref`. If there is none, the result
/// is null, after an error at `loc` if that is given.
SpanType getSpanTypeFor(mlir::MemRefType memref,
                        std::optional<mlir::Location> loc);

namespace detail {
void registerMemRefOps(TileFlowDialect &dialect);
} // namespace detail

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_MEMREFOPS_H
