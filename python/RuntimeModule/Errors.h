//===- Errors.h - Raising the exceptions of croq.errors ---------*- C++ -*-===//

#ifndef CROQ_PYTHON_RUNTIMEMODULE_ERRORS_H
#define CROQ_PYTHON_RUNTIMEMODULE_ERRORS_H

#include <pybind11/pybind11.h>

namespace croq::python {

namespace py = pybind11;

inline constexpr const char *anyError = "Error";
inline constexpr const char *typeError = "ArgumentTypeError";
inline constexpr const char *valueError = "ArgumentValueError";

/// `format` is as for Python's str.format.
template <typename... Values>
[[noreturn, gnu::cold]] void raise(const char *error, const char *format,
                                   const Values &...values) {
  py::set_error(py::module_::import("croq.errors").attr(error),
                py::str(format).format(values...));
  throw py::error_already_set();
}

} // namespace croq::python

#endif // CROQ_PYTHON_RUNTIMEMODULE_ERRORS_H
