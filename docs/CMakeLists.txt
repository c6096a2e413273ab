# `croq-doc` generates the reference pages from ODS, into this build directory.
add_custom_target(croq-doc)

function(croq_add_doc page source)
  set(LLVM_TARGET_DEFINITIONS ${PROJECT_SOURCE_DIR}/include/croq/${source})
  tablegen(MLIR ${page}.md ${ARGN})
  add_custom_target(croq-doc-${page} DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${page}.md)
  add_dependencies(croq-doc croq-doc-${page})
endfunction()

croq_add_doc(TileFlow Dialect/TileFlow/IR/TileFlowOps.td -gen-dialect-doc -dialect=tileflow)
croq_add_doc(KernelOps Dialect/TileFlow/IR/KernelOps.td -gen-op-doc)
croq_add_doc(MemRefOps Dialect/TileFlow/IR/MemRefOps.td -gen-op-doc)
croq_add_doc(TypeInterfaces Dialect/TileFlow/IR/TileFlowInterfaces.td -gen-type-interface-docs)
croq_add_doc(OpInterfaces Dialect/TileFlow/IR/TileFlowInterfaces.td -gen-op-interface-docs)
croq_add_doc(CheckPasses Dialect/TileFlow/Transforms/Checks.td -gen-pass-doc)
croq_add_doc(TileFlowPasses Dialect/TileFlow/Transforms/Passes.td -gen-pass-doc)
croq_add_doc(ConversionPasses Conversion/Passes.td -gen-pass-doc)
croq_add_doc(PipelinePasses Pipelines/Passes.td -gen-pass-doc)
