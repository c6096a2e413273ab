//===- AssemblerErrors.h - From ptxas's errors to their source --*- C++ -*-===//

#ifndef CROQ_TARGET_ASSEMBLERERRORS_H
#define CROQ_TARGET_ASSEMBLERERRORS_H

#include "mlir/IR/Diagnostics.h"

namespace croq {

/// While it lives, an error of ptxas about a line of `ptx` quotes that line,
/// and is placed at the inline assembly in `kernels` that gave it.
class AssemblerErrorLocator : mlir::ScopedDiagnosticHandler {
public:
  AssemblerErrorLocator(mlir::Operation *kernels, llvm::StringRef ptx);
};

} // namespace croq

#endif // CROQ_TARGET_ASSEMBLERERRORS_H
