//===- Leaders.h - Accesses that one thread makes for a team ----*- C++ -*-===//

#ifndef CROQ_ANALYSIS_LEADERS_H
#define CROQ_ANALYSIS_LEADERS_H

#include "croq/Analysis/Prover.h"
#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"

namespace croq {

/// The team whose first thread alone makes the access of `op`, if there is one.
/// For a load, that is the only thread to use the value, as in `x.at(0) += 1`.
tileflow::TeamAttr getLeaderTeam(mlir::Operation *op);

/// What holds in that thread.
Facts getLeaderFacts(Prover &prover, mlir::Operation *op);

} // namespace croq

#endif // CROQ_ANALYSIS_LEADERS_H
