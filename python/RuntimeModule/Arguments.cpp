//===- Arguments.cpp - Python objects as a function's arguments -----------===//

#include "Arguments.h"

#include <algorithm>
#include <cstring>
#include <pybind11/numpy.h>
#include <unordered_map>

using namespace croq::python;
using Protocol = ArrayClass::Protocol;

Parameter::Parameter(py::handle parameter)
    : name(parameter.attr("name")), typeName(parameter.attr("type")),
      type(py::module_::import("croq._types")
               .attr("code_of")(typeName)
               .cast<int32_t>()),
      written(parameter.attr("written").cast<bool>()),
      isStream(parameter.attr("is_stream").cast<bool>()) {
  auto place = parameter.attr("storage").cast<std::string>();
  storage = place == "scalar" ? Storage::Scalar
            : place == "host" ? Storage::Host
                              : Storage::Global;
}

//===----------------------------------------------------------------------===//
// Classes of arrays
//===----------------------------------------------------------------------===//

static const dlpack::ExchangeApi *findExchangeApi(py::handle type) {
  constexpr const char *name = "dlpack_exchange_api";
  py::object capsule =
      py::getattr(type, "__dlpack_c_exchange_api__", py::none());
  if (!PyCapsule_IsValid(capsule.ptr(), name))
    return nullptr;
  const auto *api = static_cast<const dlpack::ExchangeApi *>(
      PyCapsule_GetPointer(capsule.ptr(), name));
  while (api && api->major != dlpack::majorVersion)
    api = api->previous;
  return api && api->describe ? api : nullptr;
}

static Protocol findProtocol(py::handle array) {
  if (py::hasattr(py::type::handle_of(array), "_croq_argument"))
    return Protocol::Croq;
  // NumPy exports bf16 and fp8 through neither protocol.
  if (py::isinstance<py::array>(array))
    return Protocol::NumPy;
  if (py::hasattr(array, "__dlpack__"))
    return Protocol::DLPack;
  return PyObject_CheckBuffer(array.ptr()) ? Protocol::Buffer : Protocol::None;
}

const ArrayClass &ArrayClass::get(py::handle array) {
  // Never destroyed, since the interpreter ends first.
  static auto &classes = *new std::unordered_map<PyObject *, ArrayClass>;
  py::handle type = py::type::handle_of(array);
  if (auto found = classes.find(type.ptr()); found != classes.end())
    return found->second;
  py::object framework =
      py::module_::import("croq._frameworks").attr("find")(type);
  ArrayClass result = {framework, findProtocol(array), findExchangeApi(type),
                       framework.attr("is_immutable").cast<bool>(),
                       framework.attr("has_allocator").cast<bool>()};
  return classes.try_emplace(type.inc_ref().ptr(), std::move(result))
      .first->second;
}

//===----------------------------------------------------------------------===//
// Spans
//===----------------------------------------------------------------------===//

[[noreturn]] static void refuseElements(const Parameter &parameter,
                                        const py::object &actual) {
  raise(typeError, "parameter '{}' must have elements of {}, but has {}",
        parameter.name, parameter.typeName, actual);
}

static void setRank(const Parameter &parameter, int64_t rank, CroqSpan &span) {
  if (rank < 0 || rank > CROQ_MAX_RANK)
    raise(valueError, "parameter '{}' has rank {}, but the limit is {}",
          parameter.name, rank, int{CROQ_MAX_RANK});
  span.rank = static_cast<int32_t>(rank);
}

static void readNumPy(const Parameter &parameter, py::handle object,
                      Argument &value) {
  static py::handle codes =
      py::object(py::module_::import("croq._types").attr("DTYPE_CODES"))
          .release();
  auto array = py::reinterpret_borrow<py::array>(object);
  CroqSpan &span = value.span;
  span.type = codes[array.dtype()].cast<int32_t>();
  if (span.type < 0)
    refuseElements(parameter, array.dtype());
  setRank(parameter, array.ndim(), span);
  span.data = const_cast<void *>(array.data());
  for (int dim = 0; dim < span.rank; ++dim) {
    span.shape[dim] = array.shape()[dim];
    span.strides[dim] = array.strides()[dim] / array.itemsize();
    if (array.strides()[dim] % array.itemsize() && span.shape[dim] > 1)
      raise(valueError,
            "the strides of parameter '{}' must be whole elements of {} "
            "bytes, but are {} bytes",
            parameter.name, array.itemsize(), object.attr("strides"));
  }
  value.isReadOnly = !array.writeable();
}

static void readTensor(const Parameter &parameter, py::handle array,
                       const dlpack::Tensor &tensor, CroqSpan &span) {
  const auto *type = std::ranges::find(dlpack::dataTypes, tensor.type);
  if (type == dlpack::dataTypes.end())
    refuseElements(parameter,
                   py::getattr(array, "dtype", py::str("an unknown type")));
  span.type = static_cast<int32_t>(type - dlpack::dataTypes.begin());
  setRank(parameter, tensor.rank, span);
  span.data = static_cast<char *>(tensor.data) + tensor.byteOffset;
  uint64_t denseStride = 1;
  for (int dim = span.rank - 1; dim >= 0; --dim) {
    span.shape[dim] = tensor.shape[dim];
    span.strides[dim] = tensor.strides ? tensor.strides[dim]
                                       : static_cast<int64_t>(denseStride);
    denseStride *= tensor.shape[dim];
  }
}

static void readCapsule(const Parameter &parameter, py::handle array,
                        Argument &value) {
  auto open = [&](const char *name) {
    PyObject *capsule = value.owner.ptr();
    return PyCapsule_IsValid(capsule, name)
               ? PyCapsule_GetPointer(capsule, name)
               : nullptr;
  };
  if (auto *plain = static_cast<dlpack::ManagedTensor *>(open("dltensor")))
    return readTensor(parameter, array, plain->tensor, value.span);
  auto *versioned =
      static_cast<dlpack::VersionedTensor *>(open("dltensor_versioned"));
  if (!versioned || versioned->major != dlpack::majorVersion)
    raise(typeError, "parameter '{}' must export DLPack 0 or 1, but gave {!r}",
          parameter.name, value.owner);
  value.isReadOnly =
      versioned->flags & (dlpack::readOnlyFlag | dlpack::copiedFlag);
  readTensor(parameter, array, versioned->tensor, value.span);
}

void Arguments::exportDLPack(const Parameter &parameter, py::handle array,
                             Argument &value) {
  auto [deviceType, ordinal] =
      array.attr("__dlpack_device__")().cast<std::pair<int32_t, int32_t>>();
  value.onHost = isOnHost(parameter, array, deviceType, ordinal);
  py::object consumer = py::none();
  if (!value.onHost)
    consumer = py::int_(reinterpret_cast<uintptr_t>(stream));
  value.owner =
      currentClass->framework.attr("export")(array, ordinal, consumer);
  readCapsule(parameter, array, value);
}

void Arguments::readDLPack(const Parameter &parameter, py::handle array,
                           Argument &value) {
  if (!currentClass->exchange)
    return exportDLPack(parameter, array, value);
  dlpack::Tensor tensor = {};
  if (currentClass->exchange->describe(array.ptr(), &tensor) != 0)
    throw py::error_already_set();
  value.onHost = isOnHost(parameter, array, tensor.deviceType, tensor.deviceId);
  readTensor(parameter, array, tensor, value.span);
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

static void *getCurrentStream(const ArrayClass &type, Context &context) {
  if (type.protocol == Protocol::Croq)
    return context.getStream();
  if (type.exchange) {
    void *stream = nullptr;
    if (type.exchange->getCurrentStream(dlpack::cuda, context.getOrdinal(),
                                        &stream) != 0)
      throw py::error_already_set();
    return stream;
  }
  py::object stream =
      type.framework.attr("current_stream")(context.getOrdinal());
  return stream.is_none() ? context.getStream()
                          : reinterpret_cast<void *>(stream.cast<uintptr_t>());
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
  if (parameter.storage == Parameter::Storage::Host)
    raise(valueError,
          "parameter '{}' must be on the host, but is on {}; declare it "
          "'global' to pass device arrays",
          parameter.name, describeDevice(ordinal));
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
  stream = getCurrentStream(*currentClass, *context);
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
  currentClass = &ArrayClass::get(array);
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
