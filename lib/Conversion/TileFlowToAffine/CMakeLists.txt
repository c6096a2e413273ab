croq_add_library(CroqTileFlowToAffine
  TileFlowToAffine.cpp

  LINK_LIBS
  CroqThreadCode
  MLIRFuncDialect
  MLIRPass
)
