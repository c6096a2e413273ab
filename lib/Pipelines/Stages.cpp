//===- Stages.cpp - The passes of each stage ------------------------------===//

#include "croq/Conversion/Passes.h"
#include "croq/Dialect/TileFlow/Transforms/Checks.h"
#include "croq/Dialect/TileFlow/Transforms/Passes.h"
#include "croq/Pipelines/Pipelines.h"
#include "croq/Systolic/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void croq::buildCheck(OpPassManager &passes, const PipelineOptions &options) {
  using namespace tileflow;
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(systolic::createExpandAffine());
  functions.addPass(createConvertMemRefToTileFlow());
  functions.addPass(createLaunchHostFragments());
  functions.addPass(createCheckPlacement());
  functions.addPass(createLowerShapes());
  functions.addPass(systolic::createCheckSystolic());
  functions.addPass(systolic::createGeneratePEArrays());
  functions.addPass(createFormLaunches());
  functions.addPass(createExpandEventCounters());
  functions.addPass(createResolveSelections());
  functions.addPass(createLowerFutureVariables());
  functions.addPass(createRunChecks());
  functions.addPass(createDropAssertions());
  functions.addPass(createInferEffects());
}

void croq::buildPlan(OpPassManager &passes, const PipelineOptions &options) {
  using namespace tileflow;
  OpPassManager &functions = passes.nest<func::FuncOp>();
  if (options.fastMath)
    functions.addPass(createRelaxMath());
  functions.addPass(systolic::createLowerPEArrays());
  functions.addPass(createCanonicalizerPass());
  functions.addPass(createNormalizeTransfers());
  functions.addPass(createPrivatizeBuffers());
  functions.addPass(createSpecializeVariants({.keepGeneral = options.host}));
  functions.addPass(createWidenWindows());
  functions.addPass(createSpecializeWarps());
  functions.addPass(createPipelineLoops());
  functions.addPass(createAssignTeams());
  functions.addPass(createExpandCollectives());
  functions.addPass(createAssignFragmentLayouts());
  functions.addPass(createLowerFutures());
  functions.addPass(createOverlapMultiplications());
  functions.addPass(createSynchronizeClusters());
  functions.addPass(createElectProducers());
  functions.addPass(createAssignSharedLayouts());
  functions.addPass(createStageStores());
  functions.addPass(createPlanSharedMemory());
  functions.addPass(createInsertBarriers());
  functions.addPass(createInsertProxyFences());
  functions.addPass(createBalanceRegisters());
  functions.addPass(createOrderBlocks());
}

void croq::buildLowerToAffine(OpPassManager &passes,
                              const PipelineOptions &options) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createSplitLoops());
  functions.addPass(createConvertTileFlowToAffine());
  functions.addPass(createCSEPass());
}

void croq::buildLowerToNVGPU(OpPassManager &passes,
                             const PipelineOptions &options) {
  passes.addPass(createConvertTileFlowToNVGPU());
  passes.addPass(createOutlineKernels());
  passes.addPass(createCSEPass());
}

void croq::buildLowerHost(OpPassManager &passes,
                          const PipelineOptions &options) {
  passes.addNestedPass<func::FuncOp>(
      tileflow::createDropAssertions({.host = true}));
  passes.addPass(options.host ? createConvertHostToLauncher()
                              : createDropHostCode());
}

void croq::buildLowerKernels(OpPassManager &passes) {
  passes.addPass(createNarrowIndices());
  passes.addPass(createConvertKernelsToNVVM());
}

void croq::buildLowerToNVVM(OpPassManager &passes,
                            const PipelineOptions &options) {
  buildLowerHost(passes, options);
  buildLowerKernels(passes.nest<gpu::GPUModuleOp>());
}
