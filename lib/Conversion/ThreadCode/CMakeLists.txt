croq_add_library(CroqThreadCode
  Addresses.cpp
  Atomics.cpp
  Copies.cpp
  PredicatedAccess.cpp
  PredicatedMoves.cpp
  RegisterMove.cpp
  RegisterMoves.cpp
  Registers.cpp
  SpanAccessor.cpp
  ThreadCode.cpp

  LINK_LIBS
  CroqAnalysis
  MLIRLLVMDialect
  MLIRNVGPUDialect
  MLIRNVVMDialect
  MLIRVectorDialect
)
target_include_directories(CroqThreadCode PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
