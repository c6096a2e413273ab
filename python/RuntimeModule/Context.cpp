//===- Context.cpp - A CroqContext that threads may share -----------------===//

#include "Context.h"

#include <pybind11/stl.h>

using namespace croq::python;
using namespace pybind11::literals;

using OptionalStream = std::optional<uintptr_t>;

static py::object decode(const std::string &text) {
  return py::bytes(text).attr("decode")("errors"_a = "replace");
}

static void *toPointer(uintptr_t address) {
  return reinterpret_cast<void *>(address);
}

Context::Context(const std::string &device, std::optional<uint64_t> seed) {
  if (seed && device != "sim")
    raise(valueError, "a seed needs the device 'sim', not '{}'", device);
  CroqContext *context = nullptr;
  CroqStatus status = seed ? croqCreateSeededSimulator(*seed, &context)
                           : croqCreateContext(device.c_str(), &context);
  handle.reset(context);
  if (status != CROQ_OK)
    raiseMessage(anyError, croqGetError(context));
  ordinal = croqGetDeviceOrdinal(context);
}

Context::~Context() {
  for (const Retained &entry : retained)
    croqDestroyEvent(get(), entry.event);
  // This waits for the device, and so comes before the arrays go.
  handle.reset();
}

void Context::retain(void *stream, std::vector<py::object> arrays) {
  CroqEvent *event = nullptr;
  // What a graph uses is its owner's to keep.
  run(stream, [&](CroqContext *context) {
    return croqIsCapturing(context)
               ? CROQ_OK
               : croqRecordEvent(context, /*isTimed=*/0, &event);
  });
  if (event)
    retained.push_back({event, std::move(arrays)});
}

void Context::releaseFinished() {
  while (!retained.empty()) {
    Retained oldest = std::move(retained.front());
    retained.pop_front();
    bool isDone = false;
    run(getStream(), [&](CroqContext *context) {
      isDone = croqIsEventDone(context, oldest.event);
      if (isDone)
        croqDestroyEvent(context, oldest.event);
      return CROQ_OK;
    });
    if (!isDone)
      return retained.push_front(std::move(oldest));
  }
}

void Context::raiseMessage(const char *error, const std::string &message) {
  raise(error, "{}", decode(message));
}

void Context::setStream(void *stream) {
  py::gil_scoped_release unlocked;
  std::scoped_lock lock(mutex);
  ownStream = stream;
  croqSetStream(get(), stream);
}

/// Calls a function of the C ABI on `stream`, or else the context's own.
template <typename Function, typename... Arguments>
static void call(Context &context, OptionalStream stream, Function function,
                 Arguments... arguments) {
  context.run(
      stream ? toPointer(*stream) : context.getStream(),
      [&](CroqContext *handle) { return function(handle, arguments...); });
}

static void defineMemory(py::class_<Context> &type) {
  type.def("_allocate", [](Context &self, uint64_t size) {
    void *address = nullptr;
    call(self, {}, croqAllocate, size, &address);
    return reinterpret_cast<uintptr_t>(address);
  });
  type.def("_free", [](Context &self, uintptr_t address) {
    self.run(self.getStream(), [&](CroqContext *handle) {
      croqFree(handle, toPointer(address));
      return CROQ_OK;
    });
  });
  auto defineCopy = [&](const char *name, auto copy) {
    type.def(
        name,
        [copy](Context &self, uintptr_t to, uintptr_t from, uint64_t size,
               OptionalStream stream) {
          call(self, stream, copy, toPointer(to), toPointer(from), size);
        },
        "to"_a, "source"_a, "size"_a, "stream"_a = py::none());
  };
  defineCopy("_copy_to_device", croqCopyToDevice);
  defineCopy("_copy_to_host", croqCopyToHost);
}

/// The seconds that a GPU spends on what `enqueue` adds to `stream`.
static double timeOnDevice(Context &self, uintptr_t stream,
                           const py::function &enqueue) {
  auto destroy = [&](CroqEvent *event) {
    self.run(toPointer(stream), [&](CroqContext *handle) {
      croqDestroyEvent(handle, event);
      return CROQ_OK;
    });
  };
  auto record = [&] {
    CroqEvent *event = nullptr;
    call(self, stream, croqRecordEvent, /*isTimed=*/1, &event);
    return std::unique_ptr<CroqEvent, decltype(destroy)>(event, destroy);
  };
  auto start = record();
  enqueue();
  auto end = record();
  call(self, stream, croqSynchronize);
  double seconds = 0;
  call(self, stream, croqGetElapsedTime, start.get(), end.get(), &seconds);
  return seconds;
}

void croq::python::populateContext(py::module_ &module) {
  py::class_<Context> type(module, "Context");
  type.def(py::init<const std::string &, std::optional<uint64_t>>(),
           "device"_a = "auto", "seed"_a = py::none());
  type.def_property_readonly("_address", [](Context &self) {
    return reinterpret_cast<uintptr_t>(self.get());
  });
  type.def_property_readonly("ordinal", &Context::getOrdinal);
  type.def_property_readonly(
      "arch", [](Context &self) { return croqGetArch(self.get()); });
  type.def_property_readonly(
      "name", [](Context &self) { return croqGetDeviceName(self.get()); });
  type.def_property_readonly("stream", [](Context &self) {
    return reinterpret_cast<uintptr_t>(self.getStream());
  });
  type.def(
      "set_stream",
      [](Context &self, uintptr_t stream) {
        self.setStream(toPointer(stream));
      },
      "stream"_a);
  type.def(
      "check_arch",
      [](Context &self, const std::string &arch) {
        call(self, {}, croqCheckArch, arch.c_str());
      },
      "arch"_a);
  type.def(
      "synchronize",
      [](Context &self, OptionalStream stream) {
        call(self, stream, croqSynchronize);
        self.releaseFinished();
      },
      "stream"_a = py::none());
  type.def("_hand_over", [](Context &self, uintptr_t stream) {
    call(self, {}, croqOrderStreams, self.getStream(), toPointer(stream));
  });
  type.def("_time", timeOnDevice);
  type.def("start_profile",
           [](Context &self) { call(self, {}, croqStartProfile); });
  type.def("profile", [](Context &self) {
    std::string copy;
    self.run(self.getStream(), [&](CroqContext *handle) {
      const char *table = "";
      CroqStatus status = croqGetProfile(handle, &table);
      copy = table;
      return status;
    });
    return decode(copy);
  });
  defineMemory(type);
}
