croq_add_library(CroqTileFlowToAffine
  SplitLoops.cpp
  TileFlowToAffine.cpp

  LINK_LIBS
  CroqThreadCode
  MLIRFuncDialect
  MLIRPass
)
