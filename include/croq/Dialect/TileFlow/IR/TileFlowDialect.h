//===- TileFlowDialect.h - The dialect and its attributes -------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_TILEFLOWDIALECT_H
#define CROQ_DIALECT_TILEFLOW_IR_TILEFLOWDIALECT_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "croq/Dialect/TileFlow/IR/TileFlowDialect.h.inc"
#include "croq/Dialect/TileFlow/IR/TileFlowEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "croq/Dialect/TileFlow/IR/TileFlowAttrs.h.inc"

namespace croq {
struct Arch;

namespace tileflow {

/// The target of the module around `op`.
const Arch &getArch(mlir::Operation *op);

} // namespace tileflow
} // namespace croq

#endif // CROQ_DIALECT_TILEFLOW_IR_TILEFLOWDIALECT_H
