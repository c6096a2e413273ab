//===- TransformExtension.h - Registering the Transform ops -----*- C++ -*-===//
//
// Apart from `registerAllDialects`, so that a tool which runs no script does
// not link the Transform dialect.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_SYSTOLIC_TRANSFORMEXTENSION_H
#define CROQ_SYSTOLIC_TRANSFORMEXTENSION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace croq::systolic {

/// Adds the Transform dialect, with `transform.tileflow.unfold` and
/// `transform.tileflow.to`.
void registerTransformExtension(mlir::DialectRegistry &registry);

/// Makes `transform-interpreter` and `transform-preload-library` available by
/// name.
void registerInterpreterPasses();

} // namespace croq::systolic

#endif // CROQ_SYSTOLIC_TRANSFORMEXTENSION_H
