croq_add_library(CroqCompiler
  CompileModule.cpp
  Compiler.cpp
  ReadMLIR.cpp

  LINK_LIBS
  CroqFrontend
  CroqInitAll
  CroqTarget
  MLIRBytecodeWriter
  MLIRParser
  MLIRPass
)
