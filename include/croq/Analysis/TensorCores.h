//===- TensorCores.h - MMA instructions and their layouts -------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_TENSORCORES_H
#define CROQ_ANALYSIS_TENSORCORES_H

#include "croq/Analysis/Layout.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

namespace croq {

/// The rows of one wgmma.
constexpr int64_t kWgmmaM = 64;
/// The bytes along K of one wgmma.
constexpr int64_t kWgmmaKBytes = 32;

enum class MmaOperand { A, B, Accumulator };

/// One warp's instruction. A wgmma is four of them down, and several across.
struct MmaAtom {
  /// The instruction for these operands, which `verifyMmaTypes` has accepted.
  explicit MmaAtom(tileflow::MmaOp op);

  /// Over 32 threads. A is [m, k], B is [n, k] and the accumulator [m, n].
  Layout getLayout(MmaOperand operand) const;

  int64_t m, n, k;
  /// The operand elements in one register.
  int64_t packing;
};

/// Lists the supported types in its error.
mlir::LogicalResult verifyMmaTypes(tileflow::MmaOp op);

/// How many threads a block with no inner level should have for `op`.
int64_t getPreferredThreads(tileflow::MmaOp op);

/// Why wgmma cannot do `op` with `threads` that start a warpgroup; empty if it
/// can.
llvm::StringRef findWgmmaObstacle(tileflow::MmaOp op, int64_t threads);
inline bool canUseWgmma(tileflow::MmaOp op, int64_t threads) {
  return findWgmmaObstacle(op, threads).empty();
}

/// The layout of the accumulator of `op`, and of every multiplication into it.
Layout getAccumulatorLayout(tileflow::MmaOp op, int64_t threads);

/// The layout that operand A or B must have for an accumulator's, if it is
/// `depth` elements deep along K.
Layout getOperandLayout(tileflow::MmaOp op, MmaOperand operand, int64_t depth);

/// The N of each wgmma of `op`, whose accumulator has its layout.
int64_t getWgmmaN(tileflow::MmaOp op);

/// The layout of a fragment that has one.
Layout getFragmentLayout(mlir::Value fragment);

} // namespace croq

#endif // CROQ_ANALYSIS_TENSORCORES_H
