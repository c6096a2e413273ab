croq_add_library(CroqTileFlowToNVGPU
  Events.cpp
  Folds.cpp
  GridBarrier.cpp
  Mma.cpp
  OutlineKernels.cpp
  TileFlowToNVGPU.cpp
  Tma.cpp

  LINK_LIBS
  CroqThreadCode
  MLIRFuncDialect
  MLIRPass
  MLIRTransformUtils
)
