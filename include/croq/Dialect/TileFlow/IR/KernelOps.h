//===- KernelOps.h - Launch options, the grid, printing ---------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_KERNELOPS_H
#define CROQ_DIALECT_TILEFLOW_IR_KERNELOPS_H

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/KernelOps.h.inc"

namespace croq::tileflow {

/// On an `i64` argument that holds a CUstream.
constexpr llvm::StringLiteral kStreamAttr = "tileflow.stream";
/// On a `gpu.launch_func`, as on the `launch_options` that it comes from.
constexpr llvm::StringLiteral kAsyncAttr = "tileflow.async";
constexpr llvm::StringLiteral kCooperativeAttr = "tileflow.cooperative";

namespace detail {
void registerKernelOps(TileFlowDialect &dialect);
} // namespace detail

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_KERNELOPS_H
