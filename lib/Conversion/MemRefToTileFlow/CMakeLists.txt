croq_add_library(CroqMemRefToTileFlow
  MemRefToTileFlow.cpp

  LINK_LIBS
  CroqTileFlowDialect
  MLIRFuncDialect
  MLIRMemRefDialect
  MLIRPass
)
