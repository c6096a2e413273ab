croq_add_library(CroqCompiler
  CompileModule.cpp
  Compiler.cpp
  Cpp.cpp
  DiagnosticPrinter.cpp
  ReadMLIR.cpp

  LINK_LIBS
  CroqFrontend
  CroqInitAll
  CroqTarget
  MLIRBytecodeWriter
  MLIRParser
  MLIRPass
)
