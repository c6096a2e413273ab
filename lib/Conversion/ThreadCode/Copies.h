//===- Copies.h - Cooperative copies between views --------------*- C++ -*-===//

#ifndef CROQ_LIB_CONVERSION_THREADCODE_COPIES_H
#define CROQ_LIB_CONVERSION_THREADCODE_COPIES_H

#include "SpanAccessor.h"

namespace croq {

/// On an `scf.if` that is there to tell the lowerings of copies what holds. Its
/// test goes once they have run.
constexpr llvm::StringLiteral kAlwaysTakenAttr = "tileflow.always_taken";

/// The op's team copies `source` to `dest`, which has the same shape. With
/// `useCpAsync`, what can go by `cp.async` does, and the caller commits.
void emitCopy(ThreadCode &code, mlir::Value source, mlir::Value dest,
              bool useCpAsync = false);

/// The same in less code, for a tile that is likely to overhang.
void emitEdgeCopy(ThreadCode &code, mlir::Value source, mlir::Value dest);

void emitFill(ThreadCode &code, mlir::Value value, mlir::Value dest);

void emitAtomicCopy(ThreadCode &code, tileflow::Combiner kind,
                    mlir::Value source, mlir::Value dest);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_THREADCODE_COPIES_H
