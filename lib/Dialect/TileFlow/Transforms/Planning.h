//===- Planning.h - Steps that other passes try out -------------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_PLANNING_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_PLANNING_H

#include "PassDetail.h"

namespace croq::tileflow {

/// These do for one launch what the passes of the same names do.
mlir::LogicalResult assignTeams(LaunchOp launch);
mlir::LogicalResult expandCollectives(LaunchOp launch);
mlir::LogicalResult assignFragmentLayouts(LaunchOp launch);

/// The bytes that `tileflow-plan-shared-memory` would ask for, if static.
std::optional<int64_t> measureSharedMemory(LaunchOp launch);

/// Whether the statement that holds `first` stands before that of `second`.
bool precedes(mlir::Operation *first, mlir::Operation *second);

/// Whether a kernel only computes and moves data: it calls no foreign code,
/// which could count its threads, and has no way to signal other blocks.
bool isSelfContained(LaunchOp launch);

/// Marks events whose generations are triggered in the order of their indices,
/// each as soon as the slot has been released.
constexpr llvm::StringLiteral kInOrderAttr = "in_order";

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_PLANNING_H
