//===- ForeignOps.h - C++ functions and inline PTX --------------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_FOREIGNOPS_H
#define CROQ_DIALECT_TILEFLOW_IR_FOREIGNOPS_H

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/ForeignOps.h.inc"

namespace croq::tileflow {

/// Attributes of a module: the C++ that defines its callees, and where that
/// finds its headers.
constexpr llvm::StringLiteral kDeviceSourceAttr = "tileflow.device_source";
constexpr llvm::StringLiteral kIncludeDirsAttr = "tileflow.include_dirs";
/// Lowering marks the declaration of each callee, and of a `uniform` one.
constexpr llvm::StringLiteral kCalleeAttr = "tileflow.callee";
constexpr llvm::StringLiteral kUniformAttr = "tileflow.uniform";

/// Whether `op` runs code that the compiler cannot see into. Such code may ask
/// which thread it is in, and takes the addresses of its spans.
inline bool isForeignCode(mlir::Operation *op) {
  return llvm::isa<DeviceCallOp, AsmOp>(op);
}

/// Whether `op` is foreign code that may act differently in each thread.
inline bool mayDiverge(mlir::Operation *op) {
  auto call = llvm::dyn_cast<DeviceCallOp>(op);
  return call ? !call.getUniform() : isForeignCode(op);
}

namespace detail {
void registerForeignOps(TileFlowDialect &dialect);
} // namespace detail

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_FOREIGNOPS_H
