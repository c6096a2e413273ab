# Functions that define the libraries and tools that use MLIR.

option(CROQ_ENABLE_ASSERTIONS "Keep assertions in the compiler's own code" ON)
set(CROQ_COMPILER_FLAGS -O1 CACHE STRING "Flags for the code that uses MLIR")

add_compile_options(${CROQ_COMPILER_FLAGS} -fPIC -fno-exceptions -fno-semantic-interposition
                    -fvisibility-inlines-hidden -ffunction-sections -fdata-sections)
if(CROQ_ENABLE_ASSERTIONS)
  add_compile_options(-UNDEBUG)
endif()

# Every library waits for this target, which gathers all TableGen output.
add_custom_target(croq-headers)

# Ends a group of mlir_tablegen calls.
macro(croq_add_tablegen_target name)
  add_public_tablegen_target(${name})
  add_dependencies(croq-headers ${name})
endmacro()

# Upstream headers only, so that no edit to Croq rebuilds it.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/PrecompiledHeaders.txt croq_pch_headers)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${CMAKE_CURRENT_LIST_DIR}/PrecompiledHeaders.txt)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CroqPCH.cpp CONTENT "")
add_library(CroqPCH OBJECT ${PROJECT_BINARY_DIR}/CroqPCH.cpp)
target_precompile_headers(CroqPCH PRIVATE ${croq_pch_headers})

# The precompiled header is large, and differs with each build of it. It stays out
# of ccache, which hashes this summary in its place.
set_target_properties(CroqPCH PROPERTIES CXX_COMPILER_LAUNCHER "")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CMakeFiles/CroqPCH.dir/cmake_pch.hxx.pch.sum
     CONTENT "${LLVM_PACKAGE_VERSION};${croq_pch_headers}")

# croq_add_library(Name sources... [DEPENDS targets...] [LINK_LIBS libraries...])
function(croq_add_library name)
  cmake_parse_arguments(ARG "" "" "DEPENDS;LINK_LIBS" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_precompile_headers(${name} REUSE_FROM CroqPCH)
  target_link_libraries(${name} PUBLIC ${ARG_LINK_LIBS} MLIRSupport)
  add_dependencies(${name} croq-headers ${ARG_DEPENDS})
  set_property(GLOBAL APPEND PROPERTY CROQ_LIBRARIES ${name})
endfunction()

# croq_add_tool(name sources... [LINK_LIBS libraries...])
function(croq_add_tool name)
  cmake_parse_arguments(ARG "" "" "LINK_LIBS" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_precompile_headers(${name} REUSE_FROM CroqPCH)
  target_link_libraries(${name} PRIVATE ${ARG_LINK_LIBS})
  add_dependencies(${name} croq-headers)
  # A fixed address spares the loader the relocation of every vtable.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_link_options(${name} PRIVATE -no-pie LINKER:--gc-sections,--as-needed)
  set_property(GLOBAL APPEND PROPERTY CROQ_TOOLS ${name})
endfunction()
