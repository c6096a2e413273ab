//===- TileFlowOps.h - The ops of the dialect -------------------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_TILEFLOWOPS_H
#define CROQ_DIALECT_TILEFLOW_IR_TILEFLOWOPS_H

#include "croq/Dialect/TileFlow/IR/TileFlowTypes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h.inc"

namespace croq::tileflow {

/// Whether `op` runs on the device.
bool isInKernel(mlir::Operation *op);

inline bool hasStorage(mlir::Value value, Storage storage) {
  auto span = llvm::dyn_cast<SpanTypeInterface>(value.getType());
  return span && span.getStorage() == storage;
}

inline bool isFragment(mlir::Value value) {
  return value && hasStorage(value, Storage::Register);
}

/// The span that `span` is a tile, slice or reshape of, or null.
mlir::Value getParentSpan(mlir::Value span);

/// The parameter or buffer whose memory `span` refers to.
mlir::Value getRootSpan(mlir::Value span);

/// The name of the parameter or buffer behind `span`, for messages.
std::string getSpanName(mlir::Value span);

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_TILEFLOWOPS_H
