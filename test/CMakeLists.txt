croq_add_tool(croq-prover-test Analysis/ProverTest.cpp LINK_LIBS CroqAnalysis)

croq_add_tool(croq-foreign-views Embedding/ForeignViews.cpp
  LINK_LIBS CroqTileFlowDialect MLIRFuncDialect MLIROptLib)

add_executable(croq-capi-test CAPI/capi.c)
target_link_libraries(croq-capi-test PRIVATE CroqCAPI)
target_link_options(croq-capi-test PRIVATE LINKER:--gc-sections)
set_property(GLOBAL APPEND PROPERTY CROQ_TOOLS croq-capi-test)

find_program(CROQ_LIT NAMES lit lit-22 llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

add_subdirectory(Fuzz)
add_subdirectory(Runtime)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

get_property(croq_tools GLOBAL PROPERTY CROQ_TOOLS)
add_custom_target(check-croq
  COMMAND ${CROQ_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ${croq_tools}
  USES_TERMINAL)
