//===- Arguments.h - Python objects as a function's arguments ---*- C++ -*-===//

#ifndef CROQ_PYTHON_RUNTIMEMODULE_ARGUMENTS_H
#define CROQ_PYTHON_RUNTIMEMODULE_ARGUMENTS_H

#include "Context.h"
#include "DLPack.h"

#include <vector>

namespace croq::python {

/// A croq.Parameter.
struct Parameter {
  enum class Storage { Global, Host, Scalar };

  explicit Parameter(py::handle parameter);

  py::object name;
  py::object typeName;
  int32_t type;
  Storage storage;
  bool written;
  bool isStream;
};

/// How to read the arrays of one Python class.
struct ArrayClass {
  enum class Protocol { None, Croq, NumPy, Buffer, DLPack };

  static const ArrayClass &get(py::handle array);

  /// A croq._frameworks.Framework.
  py::object framework;
  Protocol protocol = Protocol::None;
  const dlpack::ExchangeApi *exchange = nullptr;
  bool isImmutable = false;
  bool hasAllocator = false;
};

struct Argument {
  /// A scalar's bytes are at its start.
  CroqSpan span;
  bool onHost;
  bool isReadOnly;
  /// Keeps an exported array alive.
  py::object owner;
};

/// Converts the arguments of one call, and finds where it is to run.
class Arguments {
public:
  /// Unless `isPinned`, device arrays overrule `home`.
  Arguments(Context &home, bool isPinned, size_t count)
      : context(&home), stream(home.getStream()), isPinned(isPinned) {
    values.reserve(count);
  }

  void add(const Parameter &parameter, py::handle object);

  bool isOnDevice() const { return placed && !needsMirror; }

  std::vector<Argument> values;
  Context *context;
  void *stream;
  /// The first device array, or else the first array: the one that chooses the
  /// stream, the allocator and the class of the result.
  py::handle leader;
  const ArrayClass *leaderClass = nullptr;
  /// Whether the `global` spans were given host arrays.
  bool needsMirror = false;

private:
  void addArray(const Parameter &parameter, py::handle array, Argument &value);
  void readOwnArray(const Parameter &parameter, py::handle array,
                    Argument &value);
  void readDLPack(const Parameter &parameter, py::handle array,
                  Argument &value);
  void exportDLPack(const Parameter &parameter, py::handle array,
                    Argument &value);
  bool isOnHost(const Parameter &parameter, py::handle array,
                int32_t deviceType, int32_t ordinal);
  void placeOnDevice(const Parameter &parameter, py::handle array,
                     int32_t ordinal, Context *owner);
  void placeOnHost(const Parameter &parameter, py::handle array);

  bool isPinned;
  /// The first `global` span.
  const Parameter *placed = nullptr;
  const ArrayClass *currentClass = nullptr;
};

/// Stores `object` as a value of the parameter's type.
void convertScalar(const Parameter &parameter, py::handle object, void *value);

} // namespace croq::python

#endif // CROQ_PYTHON_RUNTIMEMODULE_ARGUMENTS_H
