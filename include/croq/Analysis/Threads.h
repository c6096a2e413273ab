//===- Threads.h - Which threads agree, and which run -----------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_THREADS_H
#define CROQ_ANALYSIS_THREADS_H

#include "croq/Analysis/Prover.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "llvm/ADT/BitVector.h"

#include <unordered_map>

namespace croq {

/// The threads in one instance of a level; 0 for a block.
int64_t getLevelWidth(tileflow::Level level);

/// The row-major number of the instance of an inner level that a thread is in.
Poly getInstanceNumber(Prover &prover, tileflow::ParallelOp parallel);

/// A thread's position in its team, and the team's size.
Poly getRankInTeam(Prover &prover, mlir::Operation *op,
                   tileflow::TeamAttr team);
Poly getTeamSize(Prover &prover, mlir::Operation *op, tileflow::TeamAttr team);

/// The threads that reach an op together.
struct Control {
  /// The finest level whose instances may disagree at run time on whether, or
  /// how often, they get there.
  tileflow::Level divergence = tileflow::Level::Block;
  /// The threads that can get there, by static conditions on their indices.
  llvm::BitVector mask;
};

/// Uniformity and thread masks in one launch.
class ThreadAnalysis {
public:
  explicit ThreadAnalysis(tileflow::LaunchOp launch);

  /// Empty if the count is symbolic; masks then have one bit, for all threads.
  std::optional<int64_t> getThreadCount() const { return threadCount; }

  /// The finest level between whose instances `value` may differ.
  tileflow::Level getVariance(mlir::Value value) const;
  tileflow::Level getVariance(mlir::ValueRange values) const;

  const Control &getControl(mlir::Operation *op);
  const Control &getControl(mlir::Region *region);

  /// Each thread's value, if that follows from its indices alone.
  const std::optional<llvm::SmallVector<int64_t, 0>> &
  evaluate(mlir::Value value);

  /// The teams of a statement that each instance of `level` carries out once.
  tileflow::TeamAttr getTeam(mlir::Operation *op, tileflow::Level level);

private:
  bool propagate(mlir::Operation *op);
  bool raise(mlir::Value value, tileflow::Level level);
  tileflow::Level getConditionVariance(mlir::Value condition);
  tileflow::Level getVarianceBetween(mlir::Operation *op,
                                     mlir::Operation *outer);
  void restrict(Control &control, mlir::Value condition, bool holds);
  std::optional<llvm::SmallVector<int64_t, 0>> compute(mlir::Value value);

  tileflow::LaunchOp launch;
  std::optional<int64_t> threadCount;

  llvm::DenseMap<mlir::Value, tileflow::Level> variances;
  std::unordered_map<mlir::Region *, Control> controls;
  std::unordered_map<void *, std::optional<llvm::SmallVector<int64_t, 0>>>
      evaluated;
  unsigned depth = 0;
};

} // namespace croq

#endif // CROQ_ANALYSIS_THREADS_H
