//===- Tma.h - What TMA can move, and in which boxes ------------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_TMA_H
#define CROQ_ANALYSIS_TMA_H

#include "croq/Analysis/ViewChain.h"

namespace croq {

/// Why no tensor map can describe `global` as the operand of `op`, if none can.
/// The alignment of the array and of the tile's origin is not considered.
std::optional<std::string> findTmaObstacle(Prover &prover, mlir::Operation *op,
                                           mlir::Value global);

/// Whether no call can give `global` a layout that breaks a rule of TMA.
bool alwaysSuitsTma(Prover &prover, mlir::Operation *op, mlir::Value global);

/// The dimension of memory that each dimension of a view walks in unit steps;
/// -1 for a dimension of extent 1. Fails if there is none, or they are out of
/// order.
std::optional<llvm::SmallVector<int64_t>> getMemoryDims(Prover &prover,
                                                        const ViewChain &chain);

/// The largest box of `shared` that is dense in its buffer's layout, and at
/// whose every position TMA's alignment holds.
std::optional<llvm::SmallVector<int64_t>> getTmaBox(Prover &prover,
                                                    const ViewChain &shared);

} // namespace croq

#endif // CROQ_ANALYSIS_TMA_H
