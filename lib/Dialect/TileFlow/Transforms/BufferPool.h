//===- BufferPool.h - Several buffers as one array --------------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_BUFFERPOOL_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_BUFFERPOOL_H

#include "PassDetail.h"

namespace croq::tileflow {

/// The innermost block that holds all of `ops`.
mlir::Block *findCommonBlock(llvm::ArrayRef<mlir::Operation *> ops);

/// The first statement of `block` that holds one of `ops`.
mlir::Operation *findFirstIn(mlir::Block *block,
                             llvm::ArrayRef<mlir::Operation *> ops);

/// Allocates, before `anchor`, an array of `count` buffers like each of
/// `spans`. Null if those differ, or if their shape is not known there.
AllocOp buildArrayLike(llvm::ArrayRef<mlir::Value> spans, int64_t count,
                       mlir::Operation *anchor, llvm::StringRef name,
                       bool implicit);

/// An array of buffers, and where some spans lie in it.
struct BufferPool {
  AllocOp array;
  /// Each is defined where its span was.
  llvm::SmallVector<mlir::Value> positions;
};

/// Makes `spans`, which are whole buffers or members of arrays of them, members
/// of one array that `user` can see too. If that fails, nothing has changed.
std::optional<BufferPool> mergeBuffers(llvm::ArrayRef<mlir::Value> spans,
                                       mlir::Operation *user);

/// `index`, held below `count` in a way that the prover sees.
mlir::Value buildClamped(mlir::ImplicitLocOpBuilder &builder, mlir::Value index,
                         int64_t count);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_BUFFERPOOL_H
