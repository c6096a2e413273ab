//===- Checks.td - More checks, and their levels -----------*- tablegen -*-===//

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

def CheckEvents : TileFlow_Check<"check-events"> {
  let summary = "Checks that waits can end, and that events guard their buffers";
  let description = [{
    A wait needs enough arrivals, in enough generations, from triggers that it
    does not block. Where that depends on sizes, the host checks them. A buffer
    is not touched before the event of its load, nor freed while it is read.
  }];
}

def CheckBarriers : TileFlow_Check<"check-barriers"> {
  let summary = "Checks that all who are joined by a barrier reach it";
}

def CheckOrigins : TileFlow_Check<"check-origins"> {
  let summary = "Keeps the origins of tiles from wrapping around";
  let description = [{
    An index that is passed or loaded is cut off where its tile lies far outside
    every array. Where that could change the result, it is checked instead.
  }];
}

def DropAssertions : TileFlow_Check<"drop-assertions", FunctionPass> {
  let summary = "Removes the checks that `tileflow.runtime_check` leaves out";
  let options = [
    Option<"host", "host", "bool", "false",
           "Also those of the host, from which later passes may draw facts">
  ];
}

#endif // CROQ_DIALECT_TILEFLOW_TRANSFORMS_CHECKS_TD
