# The mock is built from NVIDIA's header, which lies beside ptxas.
cmake_path(GET CROQ_PTXAS PARENT_PATH cuda_bin)
find_path(CROQ_CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_bin}/../include DOC "The directory of cuda.h")
if(NOT CROQ_CUDA_INCLUDE_DIR)
  message(WARNING "cuda.h was not found: the tests of the CUDA device will be skipped")
  return()
endif()

add_library(CroqMockDriver SHARED DriverDeclarations.cpp MockDriver.cpp MockProgram.cpp MockStreams.cpp)
target_include_directories(CroqMockDriver PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_include_directories(CroqMockDriver SYSTEM PRIVATE ${CROQ_CUDA_INCLUDE_DIR})
target_compile_options(CroqMockDriver PRIVATE -fexceptions)
target_link_libraries(CroqMockDriver PRIVATE CroqSimulator)
set_target_properties(CroqMockDriver PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/mock
)
