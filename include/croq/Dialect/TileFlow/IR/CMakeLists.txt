set(LLVM_TARGET_DEFINITIONS TileFlowOps.td)
mlir_tablegen(TileFlowOps.h.inc -gen-op-decls)
mlir_tablegen(TileFlowOps.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS ForeignOps.td)
mlir_tablegen(ForeignOps.h.inc -gen-op-decls)
mlir_tablegen(ForeignOps.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS KernelOps.td)
mlir_tablegen(KernelOps.h.inc -gen-op-decls)
mlir_tablegen(KernelOps.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS MemRefOps.td)
mlir_tablegen(MemRefOps.h.inc -gen-op-decls)
mlir_tablegen(MemRefOps.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS SystolicOps.td)
mlir_tablegen(SystolicOps.h.inc -gen-op-decls)
mlir_tablegen(SystolicOps.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS TileFlowTypes.td)
mlir_tablegen(TileFlowTypes.h.inc -gen-typedef-decls -typedefs-dialect=tileflow)
mlir_tablegen(TileFlowTypes.cpp.inc -gen-typedef-defs -typedefs-dialect=tileflow)

set(LLVM_TARGET_DEFINITIONS TileFlowAttrs.td)
mlir_tablegen(TileFlowDialect.h.inc -gen-dialect-decls -dialect=tileflow)
mlir_tablegen(TileFlowDialect.cpp.inc -gen-dialect-defs -dialect=tileflow)
mlir_tablegen(TileFlowEnums.h.inc -gen-enum-decls)
mlir_tablegen(TileFlowEnums.cpp.inc -gen-enum-defs)
mlir_tablegen(TileFlowAttrs.h.inc -gen-attrdef-decls -attrdefs-dialect=tileflow)
mlir_tablegen(TileFlowAttrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=tileflow)

set(LLVM_TARGET_DEFINITIONS TileFlowInterfaces.td)
mlir_tablegen(TileFlowTypeInterfaces.h.inc -gen-type-interface-decls)
mlir_tablegen(TileFlowTypeInterfaces.cpp.inc -gen-type-interface-defs)
mlir_tablegen(TileFlowOpInterfaces.h.inc -gen-op-interface-decls)
mlir_tablegen(TileFlowOpInterfaces.cpp.inc -gen-op-interface-defs)

croq_add_tablegen_target(CroqTileFlowIncGen)
