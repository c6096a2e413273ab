set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name TileFlow)
croq_add_tablegen_target(CroqTileFlowPassIncGen)
