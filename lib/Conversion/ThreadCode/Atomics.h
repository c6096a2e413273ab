//===- Atomics.h - Combining elements in place ------------------*- C++ -*-===//

#ifndef CROQ_LIB_CONVERSION_THREADCODE_ATOMICS_H
#define CROQ_LIB_CONVERSION_THREADCODE_ATOMICS_H

#include "SpanAccessor.h"

namespace croq {

/// The most elements of `dest` that one instruction can combine.
int64_t getAtomicWidth(ThreadCode &code, tileflow::Combiner kind,
                       const SpanAccessor &dest);

/// Combines a stored scalar, or a vector within that width, into the elements
/// of `dest` at `start`, and gives a scalar's old value. It orders no other
/// access.
mlir::Value emitAtomic(ThreadCode &code, tileflow::Combiner kind,
                       mlir::Value value, SpanAccessor &dest,
                       llvm::ArrayRef<Poly> start);

/// Likewise, it stores `value`: always, or where the element is `expected`.
mlir::Value emitExchange(ThreadCode &code, mlir::Value value,
                         mlir::Value expected, SpanAccessor &dest,
                         llvm::ArrayRef<Poly> element);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_THREADCODE_ATOMICS_H
