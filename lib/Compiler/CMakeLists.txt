croq_add_library(CroqCompiler
  Compiler.cpp

  LINK_LIBS
  CroqInitAll
  CroqTarget
  MLIRParser
  MLIRPass
)
