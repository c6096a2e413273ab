//===- ProducerSlice.h - What a kernel's imports depend on ------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_PRODUCERSLICE_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_PRODUCERSLICE_H

#include "LoopTransfers.h"

namespace croq::tileflow {

/// The ops that a thread must run to issue some imports and do nothing else.
class ProducerSlice {
public:
  /// Fails if an import, or whether it runs, may depend on the kernel's work.
  static std::optional<ProducerSlice>
  compute(LaunchOp launch, llvm::ArrayRef<LoopTransfer> imports);

  /// Copies the ops of the slice that are in `block`.
  void clone(mlir::Block &block, mlir::OpBuilder &builder,
             mlir::IRMapping &mapping) const;

private:
  llvm::DenseSet<mlir::Operation *> whole;
  /// The loops and conditions around the imports.
  llvm::DenseSet<mlir::Operation *> enclosing;
};

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_PRODUCERSLICE_H
