# Finds MLIR and makes its targets link LLVM statically: loading libLLVM.so
# takes several times as long as the rest of a tool's start-up.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Croq needs MLIR 22, but ${MLIR_DIR} has ${LLVM_PACKAGE_VERSION}")
endif()

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

if(NOT TARGET zstd::libzstd_shared)
  find_library(CROQ_ZSTD NAMES zstd libzstd.so.1 REQUIRED)
  add_library(zstd::libzstd_shared UNKNOWN IMPORTED)
  set_target_properties(zstd::libzstd_shared PROPERTIES IMPORTED_LOCATION ${CROQ_ZSTD})
endif()

llvm_map_components_to_libnames(croq_llvm_libs
  BitReader BitWriter Core FrontendOpenMP IRReader Linker Passes Support
  NVPTXCodeGen NVPTXDesc NVPTXInfo OrcJIT nativecodegen)
add_library(CroqLLVM INTERFACE IMPORTED)
target_link_libraries(CroqLLVM INTERFACE ${croq_llvm_libs})

foreach(target IN LISTS MLIR_EXPORTED_TARGETS ITEMS LLVMSupport)
  get_target_property(libs ${target} INTERFACE_LINK_LIBRARIES)
  if(libs)
    list(TRANSFORM libs REPLACE "^(LLVM|.<LINK_ONLY:LLVM>)$" CroqLLVM)
    # Only LLVM's SMT solver API uses Z3.
    list(FILTER libs EXCLUDE REGEX "libz3")
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${libs}")
  endif()
endforeach()

include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
include_directories(${PROJECT_BINARY_DIR}/include)
