//===- Arguments.h - Python objects as a function's arguments ---*- C++ -*-===//

#ifndef CROQ_PYTHON_RUNTIMEMODULE_ARGUMENTS_H
#define CROQ_PYTHON_RUNTIMEMODULE_ARGUMENTS_H

#include "Arrays.h"
#include "Context.h"

#include <vector>

namespace croq::python {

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
  /// Whether a host span was given a device array.
  bool adoptsSpans = false;
  /// The arrays whose memory is managed in the order of another stream.
  std::vector<py::object> foreign;
  /// The streams of those among them that nobody has made the call wait for.
  std::vector<void *> earlierStreams;

private:
  void addArray(const Parameter &parameter, py::handle array, Argument &value);
  void readOwnArray(const Parameter &parameter, py::handle array,
                    Argument &value);
  void readDLPack(const Parameter &parameter, py::handle array,
                  Argument &value);
  void exportDLPack(const Parameter &parameter, py::handle array,
                    Argument &value);
  void readFields(const Parameter &parameter, py::handle array,
                  Argument &value);
  bool isInOrder() const;
  bool isOnHost(const Parameter &parameter, py::handle array,
                int32_t deviceType, int32_t ordinal);
  void placeOnDevice(const Parameter &parameter, py::handle array,
                     int32_t ordinal, Context *owner);
  void placeOnHost(const Parameter &parameter, py::handle array);

  bool isPinned;
  bool isLeadersStream = false;
  /// The first device array or `global` span.
  const Parameter *placed = nullptr;
  PyTypeObject *currentType = nullptr;
  const ArrayClass *currentClass = nullptr;
};

/// Stores `object` as a value of the parameter's type.
void convertScalar(const Parameter &parameter, py::handle object, void *value);

} // namespace croq::python

#endif // CROQ_PYTHON_RUNTIMEMODULE_ARGUMENTS_H
