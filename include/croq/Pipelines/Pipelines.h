//===- Pipelines.h - The stages from tileflow to NVVM -----------*- C++ -*-===//

#ifndef CROQ_PIPELINES_PIPELINES_H
#define CROQ_PIPELINES_PIPELINES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace croq {

#define GEN_PASS_DECL
#include "croq/Pipelines/Passes.h.inc"

/// What a module has been through.
enum class Stage { Source, Checked, Planned, Affine, NVGPU, NVVM };

/// Fails with an error if the module names an unknown stage.
mlir::FailureOr<Stage> getStage(mlir::ModuleOp module);

struct PipelineOptions {
  /// Passes read it from the module, with tileflow::getArch.
  std::string arch;
  /// If false, only the fast variant of the kernels is wanted, and no launcher.
  bool host = true;
  /// A level of run-time checks; empty for the module's, or else `all`.
  std::string runtimeCheck = {};
  /// Whether kernels may fuse and approximate their float arithmetic.
  bool fastMath = false;
};

/// Adds a pass that takes a module from wherever it is to `until`.
void buildPipeline(mlir::OpPassManager &passes, Stage until,
                   const PipelineOptions &options);

/// The passes of one stage each.
void buildCheck(mlir::OpPassManager &passes, const PipelineOptions &options);
void buildPlan(mlir::OpPassManager &passes, const PipelineOptions &options);
void buildLowerToAffine(mlir::OpPassManager &passes,
                        const PipelineOptions &options);
void buildLowerToNVGPU(mlir::OpPassManager &passes,
                       const PipelineOptions &options);
void buildLowerToNVVM(mlir::OpPassManager &passes,
                      const PipelineOptions &options);

/// The halves of buildLowerToNVVM, in order, for a compiler that lowers each
/// `gpu.module` only when it is needed. The second is anchored on one.
void buildLowerHost(mlir::OpPassManager &passes,
                    const PipelineOptions &options);
void buildLowerKernels(mlir::OpPassManager &passes);

void registerPipelines();

} // namespace croq

#endif // CROQ_PIPELINES_PIPELINES_H
