//===- Passes.td - The pass behind the pipelines -----------*- tablegen -*-===//

#ifndef CROQ_PIPELINES_PASSES_TD
#define CROQ_PIPELINES_PASSES_TD

include "mlir/Pass/PassBase.td"

def RunStages : Pass<"tileflow-run-stages", "::mlir::ModuleOp"> {
  let summary = "Runs the stages that a module has not been through";
  let description = [{
    The module records its last stage in `tileflow.stage` and its target in
    `tileflow.arch`, so that IR printed after any stage can be resumed. Each
    named pipeline is this pass with another `until`. After an error, the
    other functions go on for their diagnostics.
  }];
  let options = [
    Option<"until", "until", "std::string", [{"nvvm"}],
           "The last stage: checked, planned, affine, nvgpu or nvvm">,
    Option<"arch", "arch", "std::string", "",
           "The target, if the module names none (default: sm_90a)">,
    Option<"host", "host", "bool", "true",
           "If false, keep only the fast variant of the kernels">,
    Option<"runtimeCheck", "runtime-check", "std::string", "",
           "none, entry, low, medium, high or all (the default)">,
    Option<"fastMath", "fast-math", "bool", "false",
           "Fuse and approximate float arithmetic in kernels">,
  ];
}

#endif // CROQ_PIPELINES_PASSES_TD
