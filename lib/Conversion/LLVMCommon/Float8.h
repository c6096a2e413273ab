//===- Float8.h - 8-bit floats without instructions -------------*- C++ -*-===//

#ifndef CROQ_LIB_CONVERSION_LLVMCOMMON_FLOAT8_H
#define CROQ_LIB_CONVERSION_LLVMCOMMON_FLOAT8_H

#include "mlir/IR/PatternMatch.h"

namespace croq {

/// Converts to and from e4m3 and e5m2 in integer arithmetic, with the results
/// of PTX's `cvt.rn.satfinite`.
void populateFloat8ExpansionPatterns(mlir::RewritePatternSet &patterns);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_LLVMCOMMON_FLOAT8_H
