//===- Checks.td - Passes that check synchronisation -------*- tablegen -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_TRANSFORMS_CHECKS_TD
#define CROQ_DIALECT_TILEFLOW_TRANSFORMS_CHECKS_TD

include "mlir/Pass/PassBase.td"

class TileFlow_Check<string name, string base = "ProgramPass">
    : PassBase<"tileflow-" # name, base> {
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::gpu::GPUDialect", "::mlir::scf::SCFDialect",
    "::croq::tileflow::TileFlowDialect"];
}

defvar FunctionPass = "::mlir::OperationPass<::mlir::func::FuncOp>";

def RunChecks : TileFlow_Check<"run-checks", FunctionPass> {
  let summary = "Runs each check of launches, also after one has failed";
  let description = "So one run reports the errors of all of them.";
}

def DropAssertions : TileFlow_Check<"drop-assertions", FunctionPass> {
  let summary = "Removes the checks that `tileflow.runtime_check` leaves out";
  let options = [
    Option<"host", "host", "bool", "false",
           "Also those of the host, from which later passes may draw facts">
  ];
}

#endif // CROQ_DIALECT_TILEFLOW_TRANSFORMS_CHECKS_TD
