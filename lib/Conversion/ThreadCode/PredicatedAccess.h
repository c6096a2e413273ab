//===- PredicatedAccess.h - Masked accesses with no branch ------*- C++ -*-===//
//
// LLVM has no predicated load or store for NVPTX. A branch around each access
// keeps the accesses from overlapping, and takes far longer to compile.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_CONVERSION_THREADCODE_PREDICATEDACCESS_H
#define CROQ_LIB_CONVERSION_THREADCODE_PREDICATEDACCESS_H

#include "SpanAccessor.h"

namespace croq {

/// Both move a scalar or a vector of up to 16 bytes, in the type that global
/// memory holds, at `start` of `span`.
mlir::Value emitLoadIf(ThreadCode &code, mlir::Value condition,
                       SpanAccessor &span, llvm::ArrayRef<Poly> start,
                       mlir::Value otherwise);
void emitStoreIf(ThreadCode &code, mlir::Value condition, SpanAccessor &span,
                 llvm::ArrayRef<Poly> start, mlir::Value value);

/// Both move the first `count`, an `i32`, of some neighbouring elements.
llvm::SmallVector<mlir::Value>
emitLoadFirst(ThreadCode &code, mlir::Value count, SpanAccessor &span,
              llvm::ArrayRef<Poly> start, mlir::ValueRange otherwise);
void emitStoreFirst(ThreadCode &code, mlir::Value count, SpanAccessor &span,
                    llvm::ArrayRef<Poly> start, mlir::ValueRange values);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_THREADCODE_PREDICATEDACCESS_H
