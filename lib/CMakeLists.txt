# Runtime and Simulator use no LLVM, and are added by the top-level file.
add_subdirectory(Analysis)
add_subdirectory(Dialect/TileFlow/IR)
add_subdirectory(Dialect/TileFlow/Transforms)
add_subdirectory(Frontend)
add_subdirectory(Conversion)
add_subdirectory(Systolic)
add_subdirectory(Pipelines)
add_subdirectory(Compiler)
add_subdirectory(Explain)
add_subdirectory(CAPI)
add_subdirectory(Target)
add_subdirectory(Tools)

croq_add_library(CroqInitAll
  InitAll.cpp

  LINK_LIBS
  CroqPipelines
  CroqTileFlowDialect
  MLIRAffineDialect
  MLIRAffineToStandard
  MLIRArithDialect
  MLIRArithValueBoundsOpInterfaceImpl
  MLIRControlFlowDialect
  MLIRFuncDialect
  MLIRGPUDialect
  MLIRLLVMDialect
  MLIRMathDialect
  MLIRMemRefDialect
  MLIRNVGPUDialect
  MLIRNVVMDialect
  MLIRSCFDialect
  MLIRTransforms
  MLIRUBDialect
  MLIRVectorDialect
)

add_subdirectory(Plugin)
