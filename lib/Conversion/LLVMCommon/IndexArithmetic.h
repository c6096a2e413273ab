//===- IndexArithmetic.h - Cheap index arithmetic ---------------*- C++ -*-===//

#ifndef LIB_CONVERSION_LLVMCOMMON_INDEXARITHMETIC_H
#define LIB_CONVERSION_LLVMCOMMON_INDEXARITHMETIC_H

#include "mlir/IR/PatternMatch.h"

namespace croq {

/// Lowers affine maps and loops, and rounded divisions of indices.
void populateIndexPatterns(mlir::RewritePatternSet &patterns,
                           mlir::PatternBenefit benefit);

} // namespace croq

#endif // LIB_CONVERSION_LLVMCOMMON_INDEXARITHMETIC_H
