//===- Function.cpp - Calling a compiled function -------------------------===//

#include "Function.h"

#include "Arguments.h"

#include <algorithm>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

using namespace croq::python;
using namespace pybind11::literals;
using Storage = Parameter::Storage;

namespace {

/// Takes memory from the leader's library. Dropping it after the call is safe,
/// since such allocators reuse memory in the order of the current stream.
class BorrowedMemory {
public:
  explicit BorrowedMemory(const Arguments &arguments) : arguments(arguments) {}

  CroqAllocator getAllocator() {
    return {allocate, [](void *, void *) {}, this};
  }

  /// The array that holds `span`. An empty one has taken no memory yet.
  py::object getArray(const CroqSpan &span) const {
    for (const auto &[address, array] : blocks)
      if (address == span.data)
        return array;
    return arguments.leaderClass->allocate(arguments.leader, span).second;
  }

  void rethrowFailure() const {
    if (failure)
      std::rethrow_exception(failure);
  }

private:
  static void *allocate(void *state, uint64_t, const CroqSpan *span) noexcept {
    auto &self = *static_cast<BorrowedMemory *>(state);
    py::gil_scoped_acquire locked;
    try {
      return self.blocks
          .emplace_back(self.arguments.leaderClass->allocate(
              self.arguments.leader, *span))
          .first;
    } catch (...) {
      self.failure = std::current_exception();
      return nullptr;
    }
  }

  const Arguments &arguments;
  std::vector<std::pair<void *, py::object>> blocks;
  std::exception_ptr failure;
};

class Function {
public:
  Function(py::object name, uintptr_t entry, const py::list &parameters,
           const py::object &result, const py::object &context, bool isPinned)
      : name(std::move(name)), entry(reinterpret_cast<CroqEntry>(entry)),
        parameters(parameters.begin(), parameters.end()), homeOwner(context),
        home(context.cast<Context &>()), isPinned(isPinned) {
    if (!result.is_none())
      this->result.emplace(result);
  }

  /// `named` may be null.
  py::object call(py::handle positional, py::handle named) const;
  py::tuple locate(const py::args &positional, const py::kwargs &named) const;
  py::bytes describeLayouts(const py::tuple &positional,
                            const py::dict &named) const;

private:
  Arguments convert(py::handle positional, py::handle named) const;
  const char *classifyRefusal(const Arguments &arguments) const;
  CroqStatus prepare(CroqContext *context, Arguments &arguments) const;
  py::object wrapResult(const CroqSpan &span, const Arguments &arguments,
                        const BorrowedMemory &memory) const;

  py::object name;
  CroqEntry entry;
  std::vector<Parameter> parameters;
  std::optional<Parameter> result;
  py::object homeOwner;
  Context &home;
  bool isPinned;
};

} // namespace

Arguments Function::convert(py::handle positional, py::handle named) const {
  size_t unnamed = PyTuple_GET_SIZE(positional.ptr());
  size_t count = unnamed + (named ? PyDict_GET_SIZE(named.ptr()) : 0);
  if (count != parameters.size())
    raise(typeError, "{} takes {} arguments, but got {}", name,
          parameters.size(), count);
  Arguments arguments(home, isPinned, count);
  for (size_t i = 0; i < count; ++i) {
    const Parameter &parameter = parameters[i];
    PyObject *object = i < unnamed
                           ? PyTuple_GET_ITEM(positional.ptr(), i)
                           : PyDict_GetItem(named.ptr(), parameter.name.ptr());
    if (!object)
      raise(typeError, "{} needs the argument '{}', but got {}", name,
            parameter.name, py::list(py::reinterpret_borrow<py::dict>(named)));
    arguments.add(parameter, object);
  }
  return arguments;
}

/// The entry makes the checks, so that its messages have a source line.
const char *Function::classifyRefusal(const Arguments &arguments) const {
  for (size_t i = 0; i < parameters.size(); ++i)
    if (parameters[i].storage != Storage::Scalar &&
        parameters[i].type != arguments.values[i].span.type)
      return typeError;
  return valueError;
}

/// Tells the runtime of the arrays that are not where the entry expects them.
CroqStatus Function::prepare(CroqContext *context, Arguments &arguments) const {
  // A graph can wait for nothing outside it.
  for (void *earlier : arguments.earlierStreams)
    if (!croqIsCapturing(context) &&
        croqOrderStreams(context, earlier, arguments.stream) != CROQ_OK)
      return CROQ_ERROR;
  std::vector<CroqMirrorRequest> requests;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter &parameter = parameters[i];
    Argument &value = arguments.values[i];
    if (parameter.storage == Storage::Global && value.onHost)
      requests.push_back({&value.span, parameter.written});
    else if (parameter.storage == Storage::Host && !value.onHost)
      croqAdoptSpan(context, parameter.nameText.c_str(), &value.span);
  }
  return requests.empty()
             ? CROQ_OK
             : croqMirrorSpans(context, requests.data(), requests.size());
}

/// Memory from the driver, which belongs to the context's stream from now on.
static py::object makeDeviceArray(const CroqSpan &span,
                                  const Arguments &arguments) {
  static py::handle make;
  if (!make)
    make = py::object(py::module_::import("croq.arrays").attr("own_result"))
               .release();
  Context &context = *arguments.context;
  int64_t bytes = dlpack::dataTypes[span.type].bits / 8;
  py::object array = make(
      py::cast(&context, py::return_value_policy::reference),
      reinterpret_cast<uintptr_t>(span.data), getDType(span.type),
      toTuple(span.shape, span.rank), toTuple(span.strides, span.rank, bytes),
      py::bytes(reinterpret_cast<const char *>(&span), sizeof(span)));
  if (arguments.stream != context.getStream())
    context.run(arguments.stream, [&](CroqContext *handle) {
      return croqIsCapturing(handle)
                 ? CROQ_OK
                 : croqOrderStreams(handle, arguments.stream,
                                    context.getStream());
    });
  return array;
}

py::object Function::wrapResult(const CroqSpan &span,
                                const Arguments &arguments,
                                const BorrowedMemory &memory) const {
  auto type = py::reinterpret_borrow<py::dtype>(getDType(result->type));
  if (result->storage == Storage::Scalar)
    return py::array(type, py::array::ShapeContainer(), &span)[py::tuple()];

  const ArrayClass *like = arguments.leaderClass;
  if ((result->storage == Storage::Host && !arguments.adoptsSpans) ||
      arguments.needsMirror) {
    py::array array(type, std::vector(span.shape, span.shape + span.rank),
                    span.data, py::capsule(span.data, croqFreeHostResult));
    if (!like)
      return array;
    return like->framework.attr("from_host")(array, arguments.leader);
  }
  if (arguments.isOnDevice() && like->hasAllocator)
    return memory.getArray(span);
  py::object array = makeDeviceArray(span, arguments);
  if (!arguments.isOnDevice() || like->protocol == ArrayClass::Protocol::Croq)
    return array;
  return like->framework.attr("from_device")(array, arguments.leader);
}

py::object Function::call(py::handle positional, py::handle named) const {
  Arguments arguments = convert(positional, named);
  CroqSpan returned = {};
  std::vector<void *> pointers(parameters.size() + 1, &returned);
  std::ranges::transform(arguments.values, pointers.begin(),
                         [](Argument &value) { return &value.span; });

  BorrowedMemory memory(arguments);
  CroqAllocator allocator = memory.getAllocator();
  bool borrows = arguments.isOnDevice() && arguments.leaderClass->hasAllocator;
  auto invoke = [&](CroqContext *context) {
    if (prepare(context, arguments) != CROQ_OK)
      return CROQ_ERROR;
    croqSetAllocator(context, borrows ? &allocator : nullptr);
    CroqStatus status = entry(context, pointers.data());
    croqSetAllocator(context, nullptr);
    return status;
  };
  Context &context = *arguments.context;
  context.releaseFinished();
  try {
    context.run(arguments.stream, invoke, classifyRefusal(arguments));
  } catch (const py::error_already_set &) {
    memory.rethrowFailure();
    throw;
  }
  py::object value =
      result ? wrapResult(returned, arguments, memory) : py::none();
  if (!arguments.foreign.empty())
    context.retain(arguments.stream, std::move(arguments.foreign));
  return value;
}

/// Equal for two calls on one GPU whose arrays have the same shapes, strides
/// and alignment.
py::bytes Function::describeLayouts(const py::tuple &positional,
                                    const py::dict &named) const {
  constexpr uintptr_t alignment = 16;
  Arguments arguments = convert(positional, named);
  std::vector<int64_t> words = {arguments.context->getOrdinal()};
  words.reserve(1 + parameters.size() * (2 + 2 * CROQ_MAX_RANK));
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].storage == Storage::Scalar)
      continue;
    const CroqSpan &span = arguments.values[i].span;
    words.push_back(static_cast<int64_t>(
        reinterpret_cast<uintptr_t>(span.data) % alignment));
    words.push_back(span.rank);
    words.insert(words.end(), span.shape, span.shape + span.rank);
    words.insert(words.end(), span.strides, span.strides + span.rank);
  }
  return {reinterpret_cast<const char *>(words.data()),
          words.size() * sizeof(int64_t)};
}

py::tuple Function::locate(const py::args &positional,
                           const py::kwargs &named) const {
  Arguments arguments = convert(positional, named);
  py::list spans;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Argument &value = arguments.values[i];
    if (parameters[i].storage != Storage::Scalar)
      spans.append(
          py::make_tuple(parameters[i].written, value.onHost,
                         reinterpret_cast<uintptr_t>(value.span.data),
                         dlpack::dataTypes[value.span.type].bits / 8,
                         toTuple(value.span.shape, value.span.rank),
                         toTuple(value.span.strides, value.span.rank)));
  }
  return py::make_tuple(
      py::cast(arguments.context, py::return_value_policy::reference),
      reinterpret_cast<uintptr_t>(arguments.stream), spans);
}

/// The type's own slot, since pybind11's dispatch would cost as much as a call.
static PyObject *callFunction(PyObject *self, PyObject *positional,
                              PyObject *named) {
  try {
    return py::handle(self)
        .cast<const Function &>()
        .call(positional, named)
        .release()
        .ptr();
  } catch (...) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

void croq::python::populateFunction(py::module_ &module) {
  py::custom_type_setup setUp(
      [](PyHeapTypeObject *type) { type->ht_type.tp_call = callFunction; });
  py::class_<Function>(module, "Function", setUp)
      .def(py::init<py::object, uintptr_t, const py::list &, const py::object &,
                    const py::object &, bool>(),
           "name"_a, "entry"_a, "parameters"_a, "result"_a, "context"_a,
           "is_pinned"_a)
      .def("_describe_layouts", &Function::describeLayouts)
      .def("_locate", &Function::locate);
}
