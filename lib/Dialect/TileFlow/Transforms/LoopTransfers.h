//===- LoopTransfers.h - The imports and exports of a loop ------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_LOOPTRANSFERS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_LOOPTRANSFERS_H

#include "PassDetail.h"

namespace croq::tileflow {

/// A transfer between global and shared memory that stands directly in a loop.
struct LoopTransfer {
  TransferOpInterface op;
  /// The shared buffer.
  AllocOp buffer;
  bool usesTma = false;
  /// Whether anything after the loop may depend on what it writes.
  bool isUsedLater = false;
};

/// What a pipeline can take out of step with the rest of a loop's body.
struct LoopTransfers {
  llvm::SmallVector<LoopTransfer> imports;
  /// Those that use TMA finish late. Ordinary stores need no help for that.
  llvm::SmallVector<LoopTransfer> exports;
  /// The ops of the body that the imports' operands need, in order.
  llvm::SmallVector<mlir::Operation *> importSlice;
};

/// Fails, with an error that names both accesses, if a dependence forbids the
/// overlap.
mlir::FailureOr<LoopTransfers> analyzeTransfers(ForeachOp loop);

/// Whether a transfer uses TMA, or can because no call can break its rules.
bool suitsTma(Prover &prover, TransferOpInterface op, mlir::Value global,
              mlir::Value shared);

/// Numbers the iterations of a nest of loops from 0.
class Iterations {
public:
  Iterations(Prover &prover, ForeachOp loop);

  Poly getCount() const { return product(counts); }
  Polys getIndices(const Poly &number) const;
  Poly getNumber(Polys indices) const;

private:
  Prover &prover;
  Polys starts, steps, counts;
};

/// The load, with a future, that does what `import` would on mapped operands.
TmaLoadOp buildTmaImport(mlir::OpBuilder &builder, TransferOpInterface import,
                         const mlir::IRMapping &mapping = {});

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_LOOPTRANSFERS_H
