croq_add_library(CroqLLVMCommon
  ScalarToLLVM.cpp
  StructuredOps.cpp

  LINK_LIBS
  CroqTileFlowDialect
  MLIRAffineToStandard
  MLIRArithToLLVM
  MLIRArithTransforms
  MLIRControlFlowToLLVM
  MLIRDialectUtils
  MLIRGPUDialect
  MLIRMathToLLVM
  MLIRMemRefToLLVM
  MLIRSCFToControlFlow
  MLIRUBToLLVM
)
