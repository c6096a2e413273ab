croq_add_library(CroqCAPI
  Compiler.cpp
  TileFlow.cpp

  LINK_LIBS
  CroqCompiler
  MLIRCAPIIR
)
