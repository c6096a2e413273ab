//===- InitAll.h - Register the dialects and passes in use ------*- C++ -*-===//

#ifndef CROQ_INITALL_H
#define CROQ_INITALL_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace croq {

/// Adds every dialect that appears at some stage, with the interface models
/// that the passes need.
void registerAllDialects(mlir::DialectRegistry &registry);

/// Makes the passes and pipelines available by name.
void registerAllPasses();

} // namespace croq

#endif // CROQ_INITALL_H
