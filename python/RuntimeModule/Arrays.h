//===- Arrays.h - Reading the arrays of any library -------------*- C++ -*-===//

#ifndef CROQ_PYTHON_RUNTIMEMODULE_ARRAYS_H
#define CROQ_PYTHON_RUNTIMEMODULE_ARRAYS_H

#include "DLPack.h"
#include "Errors.h"

#include <optional>
#include <string>

namespace croq::python {

/// A croq.Parameter.
struct Parameter {
  enum class Storage { Global, Host, Scalar };

  explicit Parameter(py::handle parameter);

  py::object name;
  std::string nameText;
  py::object typeName;
  int32_t type;
  Storage storage;
  bool written;
  bool isStream;
};

/// How to read the arrays of one Python class.
struct ArrayClass {
  enum class Protocol { None, Croq, NumPy, Buffer, CuPy, DLPack };

  static const ArrayClass &get(py::handle array);

  /// Empty if the library has no such thing.
  std::optional<void *> getCurrentStream(int32_t gpu) const;

  /// A new array of the library's, on the device of `like`, and its address.
  /// Needs `hasAllocator`.
  std::pair<void *, py::object> allocate(py::handle like,
                                         const CroqSpan &span) const;

  /// A croq._frameworks.Framework.
  py::object framework;
  Protocol protocol = Protocol::None;
  const dlpack::ExchangeApi *exchange = nullptr;
  bool isImmutable = false;
  bool hasAllocator = false;
  py::object getStream, streamField;
  /// By CroqType, made at first use.
  mutable std::array<py::object, CROQ_F64 + 1> allocators = {};
};

struct Argument {
  /// A scalar's bytes are at its start.
  CroqSpan span;
  bool onHost;
  bool isReadOnly;
  /// Keeps an exported array alive.
  py::object owner;
};

py::tuple toTuple(const int64_t *values, int32_t count, int64_t scale = 1);
/// The NumPy type for a CroqType.
py::handle getDType(int32_t type);

void readNumPy(const Parameter &parameter, py::handle array, Argument &value);
/// Returns the array's GPU.
int32_t readCuPy(const Parameter &parameter, py::handle array, CroqSpan &span);
void readTensor(const Parameter &parameter, py::handle array,
                const dlpack::Tensor &tensor, CroqSpan &span);
/// Reads the DLPack capsule in `value.owner`.
void readCapsule(const Parameter &parameter, py::handle array, Argument &value);

} // namespace croq::python

#endif // CROQ_PYTHON_RUNTIMEMODULE_ARRAYS_H
