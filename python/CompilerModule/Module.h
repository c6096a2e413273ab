//===- Module.h - The parts of croq._compiler -------------------*- C++ -*-===//

#ifndef CROQ_PYTHON_COMPILERMODULE_MODULE_H
#define CROQ_PYTHON_COMPILERMODULE_MODULE_H

#include <pybind11/pybind11.h>

namespace croq::python {

void populateCompile(pybind11::module_ &module);
/// `module` is the submodule `ir`.
void populateHostCode(pybind11::module_ &module);
void populateIR(pybind11::module_ &module);

[[noreturn]] void raiseCompileError(const std::string &diagnostics);

} // namespace croq::python

#endif // CROQ_PYTHON_COMPILERMODULE_MODULE_H
