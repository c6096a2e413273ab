croq_add_python_module(CroqPythonCompiler _compiler
  Compile.cpp
  HostCode.cpp
  IR.cpp
  IRTypes.cpp
  Module.cpp
)
# pybind11 needs exceptions, which rule out the precompiled header.
target_compile_options(CroqPythonCompiler PRIVATE -fexceptions)
target_link_libraries(CroqPythonCompiler PRIVATE CroqCompiler)
add_dependencies(CroqPythonCompiler croq-headers)
add_dependencies(croq-python CroqPythonCompiler)
