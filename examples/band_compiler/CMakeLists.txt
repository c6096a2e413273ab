cmake_minimum_required(VERSION 3.25)
project(BandCompiler LANGUAGES C CXX)

find_package(Croq REQUIRED)

list(APPEND CMAKE_MODULE_PATH ${LLVM_CMAKE_DIR})
include(TableGen)
include_directories(${CROQ_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

set(LLVM_TARGET_DEFINITIONS Band.td)
tablegen(MLIR BandDialect.h.inc -gen-dialect-decls -dialect=band)
tablegen(MLIR BandDialect.cpp.inc -gen-dialect-defs -dialect=band)
tablegen(MLIR BandTypes.h.inc -gen-typedef-decls -typedefs-dialect=band)
tablegen(MLIR BandTypes.cpp.inc -gen-typedef-defs -typedefs-dialect=band)

add_executable(band-run Band.cpp band-run.cpp ${TABLEGEN_OUTPUT})
target_link_libraries(band-run PRIVATE Croq::Compiler)
