//===- Stages.cpp - The passes of each stage ------------------------------===//

#include "croq/Conversion/Passes.h"
#include "croq/Pipelines/Pipelines.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

void croq::buildCheck(OpPassManager &passes, const PipelineOptions &options) {}

void croq::buildPlan(OpPassManager &passes, const PipelineOptions &options) {}

void croq::buildLowerToAffine(OpPassManager &passes,
                              const PipelineOptions &options) {}

void croq::buildLowerToNVGPU(OpPassManager &passes,
                             const PipelineOptions &options) {}

void croq::buildLowerHost(OpPassManager &passes,
                          const PipelineOptions &options) {
  passes.addPass(options.host ? createConvertHostToLauncher()
                              : createDropHostCode());
}

void croq::buildLowerKernels(OpPassManager &passes) {
  passes.addPass(createConvertKernelsToNVVM());
}

void croq::buildLowerToNVVM(OpPassManager &passes,
                            const PipelineOptions &options) {
  buildLowerHost(passes, options);
  buildLowerKernels(passes.nest<gpu::GPUModuleOp>());
}
