//===- Remarks.h - What passes tell `croq explain` --------------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_REMARKS_H
#define CROQ_ANALYSIS_REMARKS_H

#include "mlir/IR/Operation.h"

namespace croq {

/// The category of Croq's remarks in MLIR's remark engine, and their names.
constexpr llvm::StringLiteral kRemarkCategory = "croq";
constexpr llvm::StringLiteral kChoiceRemark = "choice";
constexpr llvm::StringLiteral kProvedRemark = "proved";
constexpr llvm::StringLiteral kDroppedRemark = "dropped";

/// Planning puts this, if `explainPlacement` is heard, on a shared buffer that
/// does not last the whole kernel: its first and last position in the kernel,
/// then the locations of the ops there.
constexpr llvm::StringLiteral kLifetimeAttr = "tileflow.lifetime";

/// False if nobody can listen. Ask before working out what only a remark needs.
inline bool isExplaining(mlir::Operation *op) {
  return op->getContext()->getRemarkEngine() != nullptr;
}

/// Says in a sentence what was chosen for `op`, and why.
void explainChoice(mlir::Operation *op, const llvm::Twine &text);

/// Says that a check of `op` was proved or dropped. `message` is as for
/// `tileflow.assert`.
void explainCheck(llvm::StringRef outcome, mlir::Operation *op,
                  mlir::Location loc, llvm::StringRef message);

/// Says that `buffer` has its place in shared memory. Returns whether anyone
/// listens to Croq's remarks.
bool explainPlacement(mlir::Operation *buffer);

/// Such as "line 12", for a sentence.
std::string describeLine(mlir::Operation *op);

} // namespace croq

#endif // CROQ_ANALYSIS_REMARKS_H
