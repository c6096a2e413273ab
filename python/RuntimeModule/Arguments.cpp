//===- Arguments.cpp - Python objects as a function's arguments -----------===//

#include "Arguments.h"

#include <unordered_map>

using namespace croq::python;
using Protocol = ArrayClass::Protocol;

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

/// Whether the array's library does its own work on the call's stream.
bool Arguments::isInOrder() const {
  return currentClass == leaderClass
             ? isLeadersStream
             : currentClass->getCurrentStream(context->getOrdinal()) == stream;
}

void Arguments::exportDLPack(const Parameter &parameter, py::handle array,
                             Argument &value) {
  constexpr int noWaiting = -1;
  constexpr uintptr_t defaultStream = 1;
  auto [deviceType, ordinal] =
      array.attr("__dlpack_device__")().cast<std::pair<int32_t, int32_t>>();
  value.onHost = isOnHost(parameter, array, deviceType, ordinal);
  bool isForeign = !value.onHost && !isInOrder();
  py::object consumer = py::none();
  if (isForeign)
    consumer =
        py::int_(stream ? reinterpret_cast<uintptr_t>(stream) : defaultStream);
  else if (!value.onHost)
    consumer = py::int_(noWaiting);
  value.owner = currentClass->framework.attr("export")(array, consumer);
  readCapsule(parameter, array, value);
  if (isForeign)
    foreign.push_back(value.owner);
}

void Arguments::readDLPack(const Parameter &parameter, py::handle array,
                           Argument &value) {
  if (!currentClass->exchange)
    return exportDLPack(parameter, array, value);
  dlpack::Tensor tensor = {};
  if (currentClass->exchange->describe(array.ptr(), &tensor) != 0)
    throw py::error_already_set();
  value.onHost = isOnHost(parameter, array, tensor.deviceType, tensor.deviceId);
  if (!value.onHost && !isInOrder())
    return exportDLPack(parameter, array, value);
  readTensor(parameter, array, tensor, value.span);
}

void Arguments::readFields(const Parameter &parameter, py::handle array,
                           Argument &value) {
  int32_t ordinal = readCuPy(parameter, array, value.span);
  value.onHost = false;
  placeOnDevice(parameter, array, ordinal, nullptr);
  if (!isInOrder())
    exportDLPack(parameter, array, value);
}

void Arguments::readOwnArray(const Parameter &parameter, py::handle array,
                             Argument &value) {
  static py::handle name = PyUnicode_InternFromString("_croq_argument");
  py::tuple parts = py::getattr(array, name);
  auto bytes = parts[0].cast<std::string_view>();
  bytes.copy(reinterpret_cast<char *>(&value.span), sizeof(CroqSpan));
  auto *owner = parts[1].is_none() ? context : parts[1].cast<Context *>();
  value.onHost = false;
  placeOnDevice(parameter, array, owner->getOrdinal(), owner);
  if (owner->getOrdinal() < 0 || parts[1].is_none() ||
      owner->getStream() == stream)
    return;
  foreign.push_back(py::reinterpret_borrow<py::object>(array));
  earlierStreams.push_back(owner->getStream());
}

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

static std::string describeDevice(int32_t ordinal) {
  return ordinal < 0 ? "a simulator" : "GPU " + std::to_string(ordinal);
}

/// The context that calls share for a GPU. It lives as long as the process.
static Context *getSharedContext(int32_t ordinal) {
  static std::unordered_map<int32_t, Context *> contexts;
  if (auto found = contexts.find(ordinal); found != contexts.end())
    return found->second;
  py::object context =
      py::module_::import("croq.context")
          .attr("shared_context")("gpu:" + std::to_string(ordinal));
  return contexts[ordinal] = context.release().cast<Context *>();
}

bool Arguments::isOnHost(const Parameter &parameter, py::handle array,
                         int32_t deviceType, int32_t ordinal) {
  if (deviceType == dlpack::cpu || deviceType == dlpack::cudaHost)
    return true;
  if (deviceType != dlpack::cuda && deviceType != dlpack::cudaManaged)
    raise(valueError,
          "parameter '{}' must be on the host or a CUDA GPU, but is on a "
          "device of DLPack type {}",
          parameter.name, deviceType);
  placeOnDevice(parameter, array, ordinal, nullptr);
  return false;
}

void Arguments::placeOnDevice(const Parameter &parameter, py::handle array,
                              int32_t ordinal, Context *owner) {
  adoptsSpans |= parameter.storage == Parameter::Storage::Host;
  if (needsMirror)
    raise(valueError,
          "parameter '{}' must be on the host, as '{}' is, but is on {}",
          parameter.name, placed->name, describeDevice(ordinal));

  // Each simulator has a memory of its own.
  bool fits =
      ordinal == context->getOrdinal() && (ordinal >= 0 || owner == context);
  if (!fits && (placed || isPinned))
    raise(valueError, "parameter '{}' must be on {}, as {} is, but is on {}",
          parameter.name, describeDevice(context->getOrdinal()),
          placed ? py::repr(placed->name) : py::str("the library"),
          ordinal == context->getOrdinal() ? "another"
                                           : describeDevice(ordinal));
  if (placed)
    return;
  if (!isPinned && owner)
    context = owner;
  else if (!fits)
    context = getSharedContext(ordinal);
  placed = &parameter;
  leader = array;
  leaderClass = currentClass;
  std::optional<void *> current = leaderClass->getCurrentStream(ordinal);
  isLeadersStream = current.has_value();
  stream = current.value_or(context->getStream());
}

void Arguments::placeOnHost(const Parameter &parameter, py::handle array) {
  if (!leader) {
    leader = array;
    leaderClass = currentClass;
  }
  if (parameter.storage == Parameter::Storage::Host || needsMirror)
    return;
  if (placed)
    raise(valueError,
          "parameter '{}' must be on {}, as '{}' is, but is on the host",
          parameter.name, describeDevice(context->getOrdinal()), placed->name);
  placed = &parameter;
  needsMirror = true;
}

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

void Arguments::addArray(const Parameter &parameter, py::handle array,
                         Argument &value) {
  if (Py_TYPE(array.ptr()) != currentType)
    currentClass = &ArrayClass::get(array);
  currentType = Py_TYPE(array.ptr());
  value.onHost = true;
  switch (currentClass->protocol) {
  case Protocol::None:
    raise(typeError, "parameter '{}' must be an array, but is of type {}",
          parameter.name, py::type::handle_of(array).attr("__name__"));
  case Protocol::Croq:
    readOwnArray(parameter, array, value);
    break;
  case Protocol::NumPy:
    readNumPy(parameter, array, value);
    break;
  case Protocol::Buffer:
    value.owner = py::module_::import("numpy").attr("asarray")(
        py::memoryview(py::reinterpret_borrow<py::object>(array)));
    readNumPy(parameter, value.owner, value);
    break;
  case Protocol::CuPy:
    readFields(parameter, array, value);
    break;
  case Protocol::DLPack:
    readDLPack(parameter, array, value);
    break;
  }
  if (value.onHost)
    placeOnHost(parameter, array);
  if (parameter.written && (value.isReadOnly || currentClass->isImmutable))
    raise(valueError,
          "parameter '{}' must be writable, but its array is read-only",
          parameter.name);
}

void Arguments::add(const Parameter &parameter, py::handle object) {
  Argument &value = values.emplace_back();
  if (parameter.storage == Parameter::Storage::Scalar)
    return convertScalar(parameter, object, &value.span);
  try {
    addArray(parameter, object, value);
  } catch (py::error_already_set &error) {
    if (!error.matches(PyExc_Exception) ||
        error.matches(py::module_::import("croq.errors").attr(anyError)))
      throw;
    // The array's own library refused, and knows no parameter's name.
    raise(typeError, "parameter '{}' cannot be read as an array: {}",
          parameter.name, error.value());
  }
}
