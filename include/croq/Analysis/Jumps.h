//===- Jumps.h - The forms that jumps take in IR ----------------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_JUMPS_H
#define CROQ_ANALYSIS_JUMPS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace croq {

/// Marks an `scf.if` one side of which ends its threads. As in `inthreads`, a
/// barrier on the other side joins only those that are there.
constexpr llvm::StringLiteral kEndsThreadsAttr = "tileflow.ends_threads";

/// The branch that ends a loop's `body` and holds all its effects, if its
/// condition reads only variables: once it fails, it fails in every later
/// iteration. `break` takes this form. Ops that `isIgnored` may precede it.
mlir::scf::IfOp
findLoopGuard(mlir::Block &body,
              llvm::function_ref<bool(mlir::Operation *)> isIgnored = nullptr);

} // namespace croq

#endif // CROQ_ANALYSIS_JUMPS_H
