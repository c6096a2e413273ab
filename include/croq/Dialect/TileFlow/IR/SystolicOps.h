//===- SystolicOps.h - Arrays of processing elements ------------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_SYSTOLICOPS_H
#define CROQ_DIALECT_TILEFLOW_IR_SYSTOLICOPS_H

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

#define GET_OP_CLASSES
#include "croq/Dialect/TileFlow/IR/SystolicOps.h.inc"

namespace croq::tileflow {

/// How far apart the numbers of two PEs are, if `hop` leads from one to the
/// other in an array of this shape.
int64_t getHopLength(llvm::ArrayRef<int64_t> hop,
                     llvm::ArrayRef<int64_t> shape);

/// Whether a channel can make `hop`: it fits the array, and does not lead to a
/// PE of a lower number.
bool isForwardHop(llvm::ArrayRef<int64_t> hop, llvm::ArrayRef<int64_t> shape);

/// The PE that `hop` leads to from `pe`, if the array has one there.
std::optional<int64_t> followHop(int64_t pe, llvm::ArrayRef<int64_t> hop,
                                 llvm::ArrayRef<int64_t> shape);

namespace detail {
void registerSystolicOps(TileFlowDialect &dialect);
} // namespace detail

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_SYSTOLICOPS_H
