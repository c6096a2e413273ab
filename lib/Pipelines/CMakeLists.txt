croq_add_library(CroqPipelines
  Pipelines.cpp
  Stages.cpp

  LINK_LIBS
  CroqHostLauncher
  CroqKernelsToNVVM
  CroqMemRefToTileFlow
  CroqSystolic
  CroqTileFlowToAffine
  CroqTileFlowToNVGPU
  CroqTileFlowTransforms
  MLIRPass
  MLIRTransforms
)
