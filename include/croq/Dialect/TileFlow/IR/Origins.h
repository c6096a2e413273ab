//===- Origins.h - Where spans and other handles come from ------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_IR_ORIGINS_H
#define CROQ_DIALECT_TILEFLOW_IR_ORIGINS_H

#include "mlir/IR/Operation.h"

namespace croq::tileflow {

/// Whether `type` is that of a span, a view, a tuple, a future or an event.
bool isHandleType(mlir::Type type);

/// Passes follow a handle to the op that made it. This reports a use under
/// `root` for which that would fail.
mlir::LogicalResult verifyOrigins(mlir::Operation *root);

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_IR_ORIGINS_H
