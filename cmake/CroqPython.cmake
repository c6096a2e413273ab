# Finds Python and pybind11, and defines the package's extension modules.

find_program(CROQ_PYTHON python3
  HINTS ${PROJECT_SOURCE_DIR}/.venv/bin $ENV{VIRTUAL_ENV}/bin
  DOC "The Python to build for and to test with")
if(NOT CROQ_ENABLE_PYTHON)
  return()
endif()

if(NOT SKBUILD)
  set(Python_EXECUTABLE ${CROQ_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                OUTPUT_VARIABLE croq_pybind11_dir OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(pybind11 3 CONFIG REQUIRED HINTS ${croq_pybind11_dir})

set(CROQ_PYTHON_PACKAGE ${PROJECT_BINARY_DIR}/python/croq)

# croq_add_python_module(Target module sources...) defines `croq.module`.
function(croq_add_python_module target module)
  pybind11_add_module(${target} NO_EXTRAS ${ARGN})
  # Hidden, so that another library's LLVM in the process never meets ours.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL,--gc-sections,--as-needed)
  # RUNPATH would hide the interpreter's RPATH, and with it the newer libstdc++
  # that a conda environment's other packages need.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${module}
    LIBRARY_OUTPUT_DIRECTORY ${CROQ_PYTHON_PACKAGE}
    BUILD_RPATH_USE_ORIGIN ON
    INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} DESTINATION croq COMPONENT Wheel EXCLUDE_FROM_ALL)
endfunction()
