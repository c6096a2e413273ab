//===- PrepareNest.h - The scalars of a nest --------------------*- C++ -*-===//

#ifndef CROQ_LIB_SYSTOLIC_PREPARENEST_H
#define CROQ_LIB_SYSTOLIC_PREPARENEST_H

#include "Band.h"

namespace croq::systolic {

/// Turns the values that the loops carry into variables, declares each variable
/// as far in as it can be, and computes before the nest what does not vary.
mlir::LogicalResult prepareNest(LoopChain &chain);

/// Whether `value` is defined in a region of `op`.
bool isInside(mlir::Value value, mlir::Operation *op);

bool isScalarVariable(mlir::Value value);

/// The variables, parameters and buffers that `root` stores to.
llvm::DenseSet<mlir::Value> getWritten(mlir::Operation *root);

} // namespace croq::systolic

#endif // CROQ_LIB_SYSTOLIC_PREPARENEST_H
