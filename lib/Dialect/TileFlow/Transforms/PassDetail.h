//===- PassDetail.h - What the passes share ---------------------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_PASSDETAIL_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_PASSDETAIL_H

#include "croq/Analysis/Accesses.h"
#include "croq/Analysis/IndexEmitter.h"
#include "croq/Analysis/Threads.h"
#include "croq/Dialect/TileFlow/IR/Builders.h"
#include "croq/Dialect/TileFlow/Transforms/Passes.h"
#include "croq/Target/Arch.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace croq::tileflow {

/// The ops of one kind under `root`, in program order, so that they can be
/// rewritten freely.
template <typename OpT>
llvm::SmallVector<OpT> collect(mlir::Operation *root) {
  llvm::SmallVector<OpT> ops;
  root->walk<mlir::WalkOrder::PreOrder>([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// The ops other than views that use `span` or a view of it.
llvm::SmallVector<mlir::OpOperand *> getFinalUses(mlir::Value span);

/// The innermost `group4` or `group` level around `op`, or else the block.
Level getGroupLevel(mlir::Operation *op);

/// The window of `span` with this shape, at `origin` or else at 0.
mlir::Value buildWindow(mlir::ImplicitLocOpBuilder &builder, mlir::Value span,
                        llvm::ArrayRef<mlir::OpFoldResult> shape,
                        mlir::ValueRange origin = {});

/// `span` with its dimension `order[d]` as dimension `d`.
mlir::Value buildPermuted(mlir::ImplicitLocOpBuilder &builder, mlir::Value span,
                          llvm::ArrayRef<int64_t> order);

/// A shared buffer of which each run of `width` threads that reaches `op` has
/// its own; one for the block if `width` is 0.
mlir::Value buildTeamBuffer(mlir::ImplicitLocOpBuilder &builder,
                            ThreadAnalysis &threads, mlir::Operation *op,
                            int64_t width, mlir::Type elementType,
                            llvm::ArrayRef<mlir::OpFoldResult> shape);

/// Views and futures name the type of their span. This updates them after a
/// span was replaced by one of a more precise type.
mlir::LogicalResult refreshTypes(mlir::Operation *root);

/// Replaces an asynchronous op by one that gives a future, or by one that does
/// not. Nothing may use the old future.
mlir::Operation *setFuture(mlir::Operation *op, mlir::Type future);

/// Makes a transfer or a multiplication `grouped`.
mlir::Operation *makeGrouped(mlir::Operation *op);

inline bool isLoop(mlir::Operation *op) {
  return llvm::isa<ForeachOp, mlir::scf::ForOp, mlir::scf::WhileOp>(op);
}

/// The loops around `op` inside its kernel, innermost first.
llvm::SmallVector<mlir::Operation *> getLoops(mlir::Operation *op);

/// Gives a new collective its team.
template <typename OpT>
OpT withTeam(OpT op, TeamAttr team) {
  op.setTeamAttr(team);
  return op;
}

/// Reports `message` at `op`, with a note at `other`.
mlir::LogicalResult emitConflict(mlir::Operation *op,
                                 const llvm::Twine &message,
                                 mlir::Operation *other,
                                 const llvm::Twine &note);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_PASSDETAIL_H
