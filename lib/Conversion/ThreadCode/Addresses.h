//===- Addresses.h - Spans as pointers, for foreign code --------*- C++ -*-===//

#ifndef CROQ_LIB_CONVERSION_THREADCODE_ADDRESSES_H
#define CROQ_LIB_CONVERSION_THREADCODE_ADDRESSES_H

#include "mlir/IR/Operation.h"

namespace croq {

/// Replaces each span that a call or inline PTX under `root` takes by the
/// generic address of its first element.
mlir::LogicalResult passSpansByAddress(mlir::Operation *root);

} // namespace croq

#endif // CROQ_LIB_CONVERSION_THREADCODE_ADDRESSES_H
