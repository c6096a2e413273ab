# The importable package: links to the source files, beside the modules.
if(IS_SYMLINK ${CROQ_PYTHON_PACKAGE})
  file(REMOVE ${CROQ_PYTHON_PACKAGE})
endif()
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/croq
     croq/*.py croq/*.pyi croq/*.typed)
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH directory)
  file(MAKE_DIRECTORY ${CROQ_PYTHON_PACKAGE}/${directory})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/croq/${file} ${CROQ_PYTHON_PACKAGE}/${file} SYMBOLIC)
endforeach()

croq_add_python_module(CroqPythonRuntime _runtime
  RuntimeModule/Arguments.cpp
  RuntimeModule/Arrays.cpp
  RuntimeModule/Context.cpp
  RuntimeModule/Function.cpp
  RuntimeModule/Module.cpp
  RuntimeModule/Scalars.cpp
)
target_link_libraries(CroqPythonRuntime PRIVATE CroqRuntime ${CMAKE_DL_LIBS})
install(TARGETS CroqRuntime DESTINATION croq COMPONENT Wheel EXCLUDE_FROM_ALL)
# Everything that the package needs; the compiler module adds itself.
add_custom_target(croq-python)
add_dependencies(croq-python CroqPythonRuntime)
