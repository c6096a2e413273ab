//===- Passes.td - Passes for systolic loops ---------------*- tablegen -*-===//

#ifndef CROQ_SYSTOLIC_PASSES_TD
#define CROQ_SYSTOLIC_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar scalarDialects = ["::mlir::arith::ArithDialect",
  "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
  "::croq::tileflow::TileFlowDialect"];

def ExpandAffine : Pass<"tileflow-expand-affine", "::mlir::func::FuncOp"> {
  let summary = "Turns affine ops into `scf`, `memref` and `arith`";
  let description = [{
    Unlike `lower-affine`, it leaves the quotients and remainders of subscripts
    and conditions in a form that the prover reads.
  }];
  let dependentDialects = scalarDialects;
}

def CheckSystolic : Pass<"tileflow-check-systolic", "::mlir::func::FuncOp"> {
  let summary = "Checks every `tileflow.unfold` and `tileflow.to`";
  let description = [{
    It computes the distance from each access to the nearest earlier read and
    write of its element, and holds the requests against them. The IR never
    changes.
  }];
  let options = [
    Option<"report", "report", "bool", "false",
           "Give each dependence's distances as a remark">
  ];
}

def GeneratePEArrays
    : Pass<"tileflow-generate-pe-arrays", "::mlir::func::FuncOp"> {
  let summary = "Rewrites unfolded nests as `tileflow.pe.array`";
  let description = [{
    It changes the function only if `tileflow-check-systolic` accepts all of its
    requests. A nest on the host becomes a kernel.
  }];
}

def LowerPEArrays : Pass<"tileflow-lower-pe-arrays", "::mlir::func::FuncOp"> {
  let summary = "Makes each processing element a thread";
  let description = [{
    A channel becomes a chain of variables, fed by a shuffle within a warp and
    through shared memory between warps.
  }];
  let dependentDialects =
      !listconcat(scalarDialects, ["::mlir::gpu::GPUDialect"]);
}

def DropSchedule : Pass<"tileflow-drop-schedule", "::mlir::ModuleOp"> {
  let summary = "Erases a Transform-dialect script that has been applied";
}

#endif // CROQ_SYSTOLIC_PASSES_TD
