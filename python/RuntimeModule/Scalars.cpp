//===- Scalars.cpp - Python numbers as scalar arguments -------------------===//

#include "Arguments.h"

#include <cstring>
#include <limits>

using namespace croq::python;

[[noreturn]] static void refuse(const Parameter &parameter, py::handle object,
                                const char *expected) {
  PyErr_Clear();
  raise(typeError, "parameter '{}' of type {} must be {}, but is of type {}",
        parameter.name, parameter.typeName, expected,
        py::type::handle_of(object).attr("__name__"));
}

template <typename Integer>
static void storeInteger(const Parameter &parameter, py::handle object,
                         void *value) {
  auto number = py::reinterpret_steal<py::object>(PyNumber_Index(object.ptr()));
  if (!number)
    refuse(parameter, object, "an integer");
  py::detail::make_caster<Integer> caster;
  if (!caster.load(number, /*convert=*/false))
    raise(valueError, "parameter '{}' of type {} must be {} to {}, but is {}",
          parameter.name, parameter.typeName,
          std::numeric_limits<Integer>::min(),
          std::numeric_limits<Integer>::max(), number);
  Integer integer = caster;
  std::memcpy(value, &integer, sizeof(integer));
}

static double readReal(const Parameter &parameter, py::handle object) {
  double real = PyFloat_AsDouble(object.ptr());
  if (real != -1 || !PyErr_Occurred())
    return real;
  if (!PyErr_ExceptionMatches(PyExc_OverflowError))
    refuse(parameter, object, "a real number");
  PyErr_Clear();
  raise(valueError, "parameter '{}' of type {} is too large for any float",
        parameter.name, parameter.typeName);
}

static void storeFloat(const Parameter &parameter, double real, void *value) {
  if (parameter.type == CROQ_F64) {
    std::memcpy(value, &real, sizeof(real));
  } else if (parameter.type == CROQ_F32) {
    auto single = static_cast<float>(real);
    std::memcpy(value, &single, sizeof(single));
  } else {
    auto bytes = py::module_::import("croq._types")
                     .attr("round_to")(parameter.typeName, real)
                     .cast<std::string>();
    bytes.copy(static_cast<char *>(value), bytes.size());
  }
}

/// The CUstream of CUDA's stream protocol, of PyTorch's or CuPy's stream, or of
/// None.
static py::object getStreamHandle(const Parameter &parameter,
                                  py::handle object) {
  if (object.is_none())
    return py::int_(0);
  if (py::hasattr(object, "__cuda_stream__"))
    return object.attr("__cuda_stream__")()[py::int_(1)];
  for (const char *name : {"cuda_stream", "ptr"})
    if (py::hasattr(object, name))
      return object.attr(name);
  raise(
      typeError,
      "parameter '{}' must be a stream, its handle or None, but is of type {}",
      parameter.name, py::type::handle_of(object).attr("__name__"));
}

void croq::python::convertScalar(const Parameter &parameter, py::handle object,
                                 void *value) {
  if (parameter.isStream && !PyLong_Check(object.ptr()))
    return storeInteger<uint64_t>(parameter, getStreamHandle(parameter, object),
                                  value);
  switch (parameter.type) {
  case CROQ_BOOL:
    *static_cast<char *>(value) = readReal(parameter, object) != 0 ? 1 : 0;
    return;
  case CROQ_S8:
    return storeInteger<int8_t>(parameter, object, value);
  case CROQ_U8:
    return storeInteger<uint8_t>(parameter, object, value);
  case CROQ_S16:
    return storeInteger<int16_t>(parameter, object, value);
  case CROQ_U16:
    return storeInteger<uint16_t>(parameter, object, value);
  case CROQ_S32:
    return storeInteger<int32_t>(parameter, object, value);
  case CROQ_U32:
    return storeInteger<uint32_t>(parameter, object, value);
  case CROQ_S64:
    return storeInteger<int64_t>(parameter, object, value);
  case CROQ_U64:
    return storeInteger<uint64_t>(parameter, object, value);
  default:
    return storeFloat(parameter, readReal(parameter, object), value);
  }
}
