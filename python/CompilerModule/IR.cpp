//===- IR.cpp - Scripting the compiler ------------------------------------===//

#include "Module.h"

void croq::python::populateIR(pybind11::module_ &module) {}
