//===- Passes.h - Passes on tileflow IR -------------------------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_TRANSFORMS_PASSES_H
#define CROQ_DIALECT_TILEFLOW_TRANSFORMS_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace croq::tileflow {

/// A pass that refuses a function unless `verifyOrigins` accepts it.
class ProgramPass : public mlir::OperationPass<mlir::func::FuncOp> {
protected:
  using OperationPass::canScheduleOn;
  using OperationPass::OperationPass;
  bool canScheduleOn(mlir::Operation *op) const override;
};

/// One that also needs the teams that `tileflow-assign-teams` records.
class TeamPass : public ProgramPass {
protected:
  using ProgramPass::canScheduleOn;
  using ProgramPass::ProgramPass;
  bool canScheduleOn(mlir::Operation *op) const override;
};

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_TRANSFORMS_PASSES_H
