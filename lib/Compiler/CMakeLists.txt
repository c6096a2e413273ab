croq_add_library(CroqCompiler
  Compiler.cpp
  ReadMLIR.cpp

  LINK_LIBS
  CroqFrontend
  CroqInitAll
  CroqTarget
  MLIRParser
  MLIRPass
)
