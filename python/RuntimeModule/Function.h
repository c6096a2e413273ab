//===- Function.h - Calling a compiled function -----------------*- C++ -*-===//

#ifndef CROQ_PYTHON_RUNTIMEMODULE_FUNCTION_H
#define CROQ_PYTHON_RUNTIMEMODULE_FUNCTION_H

#include <pybind11/pybind11.h>

namespace croq::python {

void populateFunction(pybind11::module_ &module);

} // namespace croq::python

#endif // CROQ_PYTHON_RUNTIMEMODULE_FUNCTION_H
