cmake_minimum_required(VERSION 3.25)
project(Croq VERSION 0.1.0 LANGUAGES C CXX)

option(CROQ_RUNTIME_ONLY "Build only the runtime and the simulator, without LLVM" OFF)
include(CMakeDependentOption)
cmake_dependent_option(CROQ_ENABLE_PYTHON "Build the Python package" ON
                       "SKBUILD OR NOT CROQ_RUNTIME_ONLY" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_compile_options(-Wall -Wextra -Wno-unused-parameter)
include_directories(${PROJECT_SOURCE_DIR}/include)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(CroqPython)

add_subdirectory(lib/Simulator)
add_subdirectory(lib/Runtime)
if(CROQ_ENABLE_PYTHON)
  add_subdirectory(python)
endif()

if(CROQ_RUNTIME_ONLY)
  return()
endif()

include(CroqMLIR)
include(CroqCUDA)
include(AddCroq)

add_subdirectory(include/croq)
add_subdirectory(lib)
add_subdirectory(tools)
if(CROQ_ENABLE_PYTHON)
  add_subdirectory(python/CompilerModule)
endif()
add_subdirectory(test)
add_subdirectory(docs)
