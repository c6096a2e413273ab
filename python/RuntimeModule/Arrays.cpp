//===- Arrays.cpp - Reading the arrays of any library ---------------------===//

#include "Arrays.h"

#include <algorithm>
#include <pybind11/numpy.h>
#include <unordered_map>

using namespace croq::python;
using Protocol = ArrayClass::Protocol;

/// Never destroyed, since the interpreter ends first.
static py::handle intern(const char *name) {
  return PyUnicode_InternFromString(name);
}

Parameter::Parameter(py::handle parameter)
    : name(parameter.attr("name")), nameText(py::str(name)),
      typeName(parameter.attr("type")), type(py::module_::import("croq._types")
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

static Protocol findProtocol(py::handle array, py::handle framework) {
  if (framework.attr("has_cupy_fields").cast<bool>())
    return Protocol::CuPy;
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
  ArrayClass result = {framework,
                       findProtocol(array, framework),
                       findExchangeApi(type),
                       framework.attr("is_immutable").cast<bool>(),
                       framework.attr("has_allocator").cast<bool>(),
                       framework.attr("get_stream"),
                       framework.attr("stream_field")};
  return classes.try_emplace(type.inc_ref().ptr(), std::move(result))
      .first->second;
}

std::optional<void *> ArrayClass::getCurrentStream(int32_t gpu) const {
  if (exchange) {
    void *stream = nullptr;
    if (exchange->getCurrentStream(dlpack::cuda, gpu, &stream) != 0)
      throw py::error_already_set();
    return stream;
  }
  if (getStream.is_none())
    return std::nullopt;
  return reinterpret_cast<void *>(
      getStream(gpu).attr(streamField).cast<uintptr_t>());
}

std::pair<void *, py::object> ArrayClass::allocate(py::handle like,
                                                   const CroqSpan &span) const {
  py::object &allocator = allocators[span.type];
  if (!allocator)
    allocator = framework.attr("make_allocator")(getDType(span.type));
  py::object array = allocator(like, toTuple(span.shape, span.rank));
  if (!exchange) {
    auto address = framework.attr("address_of")(array).cast<uintptr_t>();
    return {reinterpret_cast<void *>(address), array};
  }
  dlpack::Tensor tensor = {};
  if (exchange->describe(array.ptr(), &tensor) != 0)
    throw py::error_already_set();
  return {static_cast<char *>(tensor.data) + tensor.byteOffset, array};
}

py::tuple croq::python::toTuple(const int64_t *values, int32_t count,
                                int64_t scale) {
  py::tuple tuple(count);
  for (int32_t i = 0; i < count; ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i,
                     py::int_(values[i] * scale).release().ptr());
  return tuple;
}

py::handle croq::python::getDType(int32_t type) {
  static std::array<py::handle, CROQ_F64 + 1> types;
  if (!types[type])
    types[type] = py::module_::import("croq._types")
                      .attr("dtype_of_code")(type)
                      .release();
  return types[type];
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

static void setType(const Parameter &parameter, const py::object &dtype,
                    CroqSpan &span) {
  static py::handle codes;
  if (!codes)
    codes = py::object(py::module_::import("croq._types").attr("DTYPE_CODES"))
                .release();
  span.type = codes[dtype].cast<int32_t>();
  if (span.type < 0)
    refuseElements(parameter, dtype);
}

/// The span has its type, its shape, and strides in bytes.
static void countStridesInElements(const Parameter &parameter, py::handle array,
                                   CroqSpan &span) {
  int64_t bytes = dlpack::dataTypes[span.type].bits / 8;
  for (int dim = 0; dim < span.rank; ++dim) {
    if (span.strides[dim] % bytes && span.shape[dim] > 1)
      raise(valueError,
            "the strides of parameter '{}' must be whole elements of {} "
            "bytes, but are {} bytes",
            parameter.name, bytes, array.attr("strides"));
    span.strides[dim] /= bytes;
  }
}

void croq::python::readNumPy(const Parameter &parameter, py::handle object,
                             Argument &value) {
  auto array = py::reinterpret_borrow<py::array>(object);
  CroqSpan &span = value.span;
  setType(parameter, array.dtype(), span);
  setRank(parameter, array.ndim(), span);
  span.data = const_cast<void *>(array.data());
  std::copy_n(array.shape(), span.rank, span.shape);
  std::copy_n(array.strides(), span.rank, span.strides);
  countStridesInElements(parameter, object, span);
  value.isReadOnly = !array.writeable();
}

/// Its fields cost far less than its DLPack capsule.
int32_t croq::python::readCuPy(const Parameter &parameter, py::handle array,
                               CroqSpan &span) {
  static py::handle dtypeName = intern("dtype"), shapeName = intern("shape"),
                    stridesName = intern("strides"), dataName = intern("data"),
                    addressName = intern("ptr"), gpuName = intern("device_id");
  setType(parameter, array.attr(dtypeName), span);
  py::tuple shape = array.attr(shapeName), strides = array.attr(stridesName);
  setRank(parameter, static_cast<int64_t>(shape.size()), span);
  for (int dim = 0; dim < span.rank; ++dim) {
    span.shape[dim] = shape[dim].cast<int64_t>();
    span.strides[dim] = strides[dim].cast<int64_t>();
  }
  countStridesInElements(parameter, array, span);
  py::object data = array.attr(dataName);
  span.data =
      reinterpret_cast<void *>(data.attr(addressName).cast<uintptr_t>());
  return data.attr(gpuName).cast<int32_t>();
}

void croq::python::readTensor(const Parameter &parameter, py::handle array,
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

void croq::python::readCapsule(const Parameter &parameter, py::handle array,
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
