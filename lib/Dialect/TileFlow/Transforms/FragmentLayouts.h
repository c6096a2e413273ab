//===- FragmentLayouts.h - Inferring the layouts of fragments ---*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FRAGMENTLAYOUTS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FRAGMENTLAYOUTS_H

#include "FragmentBuilder.h"

namespace croq::tileflow {

/// For an element access to a fragment inside `apply`, the index of `apply`
/// that each dimension follows, or -1 if its extent is 1. Fails unless it
/// visits the fragment's elements one to one.
std::optional<llvm::SmallVector<int64_t>>
getFollowedDims(ApplyOp apply, mlir::Operation *access);

/// The span of a load or a store.
mlir::OpOperand &getSpanOperand(mlir::Operation *access);

/// The loads and stores of fragments inside `op`.
llvm::SmallVector<mlir::Operation *> getFragmentAccesses(mlir::Operation *op);

/// Whether `access` stores to an element that `apply` visits many times.
bool isRepeatedStore(ApplyOp apply, mlir::Operation *access);

/// Whether each thread adds to its own copy of `fragment`, for `all_reduce`.
bool holdsPartialSums(mlir::Value fragment);

/// The layout that suits the result of reducing `source`.
Layout getReducedLayout(mlir::Value source, llvm::ArrayRef<int64_t> axes);

/// Gives a layout to each fragment, and to each `apply` that follows one.
/// Different uses of a fragment may still disagree afterwards.
void inferFragmentLayouts(LaunchOp launch);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FRAGMENTLAYOUTS_H
