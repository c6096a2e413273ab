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

  /// None for memory that came from elsewhere.
  py::object getOwner(void *address) const {
    for (const auto &[start, owner] : blocks)
      if (start == address)
        return owner;
    return py::none();
  }

  void rethrowFailure() const {
    if (failure)
      std::rethrow_exception(failure);
  }

private:
  static void *allocate(void *state, uint64_t bytes) noexcept {
    auto &self = *static_cast<BorrowedMemory *>(state);
    py::gil_scoped_acquire locked;
    try {
      auto [address, owner] =
          self.arguments.leaderClass->framework
              .attr("allocate")(self.arguments.context->getOrdinal(), bytes)
              .cast<std::pair<uintptr_t, py::object>>();
      return self.blocks.emplace_back(reinterpret_cast<void *>(address), owner)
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

  py::object call(const py::args &positional, const py::kwargs &named) const;
  py::tuple locate(const py::args &positional, const py::kwargs &named) const;

private:
  Arguments convert(const py::args &positional, const py::kwargs &named) const;
  const char *classifyRefusal(const Arguments &arguments) const;
  CroqStatus mirror(CroqContext *context, Arguments &arguments) const;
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

static py::tuple toTuple(const int64_t *values, int32_t count) {
  return py::cast(std::vector(values, values + count));
}

Arguments Function::convert(const py::args &positional,
                            const py::kwargs &named) const {
  size_t count = positional.size() + named.size();
  if (count != parameters.size())
    raise(typeError, "{} takes {} arguments, but got {}", name,
          parameters.size(), count);
  Arguments arguments(home, isPinned, count);
  for (size_t i = 0; i < count; ++i) {
    const Parameter &parameter = parameters[i];
    PyObject *object = i < positional.size()
                           ? PyTuple_GET_ITEM(positional.ptr(), i)
                           : PyDict_GetItem(named.ptr(), parameter.name.ptr());
    if (!object)
      raise(typeError, "{} needs the argument '{}', but got {}", name,
            parameter.name, py::list(named));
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

CroqStatus Function::mirror(CroqContext *context, Arguments &arguments) const {
  std::vector<CroqMirrorRequest> requests;
  for (size_t i = 0; i < parameters.size(); ++i)
    if (parameters[i].storage == Storage::Global)
      requests.push_back({&arguments.values[i].span, parameters[i].written});
  return croqMirrorSpans(context, requests.data(), requests.size());
}

py::object Function::wrapResult(const CroqSpan &span,
                                const Arguments &arguments,
                                const BorrowedMemory &memory) const {
  py::dtype type =
      py::module_::import("croq._types").attr("dtype_of")(result->typeName);
  if (result->storage == Storage::Scalar)
    return py::array(type, py::array::ShapeContainer(), &span)[py::tuple()];

  py::object framework =
      arguments.leader ? arguments.leaderClass->framework
                       : py::module_::import("croq._frameworks").attr("PLAIN");
  if (result->storage == Storage::Host || arguments.needsMirror) {
    py::array array(type, std::vector(span.shape, span.shape + span.rank),
                    span.data, py::capsule(span.data, croqFreeHostResult));
    return framework.attr("from_host")(
        array, arguments.leader ? arguments.leader : py::handle(py::none()));
  }
  return framework.attr("from_device")(
      py::cast(arguments.context, py::return_value_policy::reference),
      reinterpret_cast<uintptr_t>(span.data), memory.getOwner(span.data), type,
      toTuple(span.shape, span.rank),
      arguments.leader ? arguments.leader : py::handle(py::none()));
}

py::object Function::call(const py::args &positional,
                          const py::kwargs &named) const {
  Arguments arguments = convert(positional, named);
  CroqSpan returned;
  std::vector<void *> pointers(parameters.size() + 1, &returned);
  std::ranges::transform(arguments.values, pointers.begin(),
                         [](Argument &value) { return &value.span; });

  BorrowedMemory memory(arguments);
  CroqAllocator allocator = memory.getAllocator();
  bool borrows = arguments.isOnDevice() && arguments.leaderClass->hasAllocator;
  auto invoke = [&](CroqContext *context) {
    if (arguments.needsMirror && mirror(context, arguments) != CROQ_OK)
      return CROQ_ERROR;
    croqSetAllocator(context, borrows ? &allocator : nullptr);
    CroqStatus status = entry(context, pointers.data());
    croqSetAllocator(context, nullptr);
    return status;
  };
  try {
    arguments.context->run(arguments.stream, invoke,
                           classifyRefusal(arguments));
  } catch (const py::error_already_set &) {
    memory.rethrowFailure();
    throw;
  }
  return result ? wrapResult(returned, arguments, memory) : py::none();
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

void croq::python::populateFunction(py::module_ &module) {
  py::class_<Function>(module, "Function")
      .def(py::init<py::object, uintptr_t, const py::list &, const py::object &,
                    const py::object &, bool>(),
           "name"_a, "entry"_a, "parameters"_a, "result"_a, "context"_a,
           "is_pinned"_a)
      .def("__call__", &Function::call)
      .def("_locate", &Function::locate);
}
