//===- Module.cpp - The module croq._compiler -----------------------------===//

#include "Module.h"

#include "llvm/Support/ErrorHandling.h"

#include <stdexcept>

/// LLVM's back ends abort on what they cannot compile. Their frames have no
/// clean-ups, so this leaks one compilation to save the interpreter.
static void throwFatalError(void *, const char *reason, bool) {
  throw std::runtime_error(reason);
}

void croq::python::raiseCompileError(const std::string &diagnostics) {
  namespace py = pybind11;
  py::set_error(py::module_::import("croq.errors").attr("CompileError"),
                py::bytes(diagnostics)
                    .attr("decode")("utf-8", "replace")
                    .attr("rstrip")());
  throw py::error_already_set();
}

PYBIND11_MODULE(_compiler, module) {
  llvm::install_fatal_error_handler(throwFatalError);
  croq::python::populateCompile(module);
  croq::python::populateHostCode(module);
  pybind11::module_ ir = module.def_submodule("ir");
  croq::python::populateIR(ir);
}
