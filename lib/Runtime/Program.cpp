//===- Program.cpp - The runtime of a .co file's C++ ----------------------===//

#include "Context.h"
#include "ProgramDevice.h"
#include "croq/Runtime/Interop.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>

using namespace croq::runtime;

namespace {
struct Allocation {
  uint64_t bytes;
  CroqMemoryKind kind;
};

/// Handles and addresses are kept, so that a stale one is an error code.
struct Program {
  /// Whether `address` lies in memory that this program gave the device.
  bool isOnDevice(const void *address) const {
    auto after = allocations.upper_bound(getAddress(address));
    if (after == allocations.begin())
      return false;
    auto [start, allocation] = *std::prev(after);
    return getAddress(address) - start < allocation.bytes;
  }
  bool isStream(void *stream) const {
    return !stream || streams.contains(stream);
  }

  CroqContext *context = nullptr;
  std::unique_ptr<ProgramDevice> device;
  std::map<uint64_t, Allocation> allocations;
  std::set<void *> streams, events;
};
} // namespace

static const char *chosenDevice = "auto";
static std::mutex programMutex;

/// The destructors that `exit` would run may call here again.
[[noreturn]] static void die(const char *prefix, const char *message) {
  std::fflush(nullptr);
  std::fprintf(stderr, "%s%s\n", prefix, message);
  std::_Exit(EXIT_FAILURE);
}

static void check(CroqContext *context, CroqStatus status) {
  if (status != CROQ_OK)
    die("", croqGetError(context));
}

static Program *openProgram() {
  const char *variable = std::getenv("CROQ_DEVICE");
  std::string_view name = variable && *variable ? variable : chosenDevice;
  // Never destroyed, since the destructor of a global may free device memory.
  auto *program = new Program;
  CroqStatus status = croqCreateContext(name.data(), &program->context);
  check(program->context, status);
  Device &device = *program->context->connection->queue.device;
  try {
    program->device =
        croqIsSimulator(program->context)
            ? openProgramSimulator(device)
            : openProgramGpu(croqGetDeviceOrdinal(program->context));
  } catch (const DeviceError &error) {
    die("error: ", error.what());
  }
  if (name == "auto" && croqIsSimulator(program->context))
    std::fputs("croq: note: no GPU was found; running on the simulator\n",
               stderr);
  if (std::getenv("CROQ_PROFILE")) {
    static CroqContext *profiled = program->context;
    check(profiled, croqStartProfile(profiled));
    std::atexit([] {
      const char *table = "";
      check(profiled, croqGetProfile(profiled, &table));
      std::fputs(table, stdout);
    });
  }
  // Work that nothing waited for may have failed too.
  std::atexit([] { croqProgramSynchronize(); });
  return program;
}

static Program &getProgram() {
  static Program *program = openProgram();
  return *program;
}

template <typename Body>
static int32_t withProgram(Body body) {
  std::scoped_lock lock(programMutex);
  getProgram().device->enter();
  return body(getProgram());
}

template <typename Body>
static int32_t withStream(void *stream, Body body) {
  return withProgram([&](Program &p) -> int {
    return p.isStream(stream) ? body(p) : CROQ_CUDA_INVALID_HANDLE;
  });
}

template <typename Body>
static int32_t withEvent(void *event, void *stream, Body body) {
  return withStream(stream, [&](Program &p) -> int {
    return p.events.contains(event) ? body(p) : CROQ_CUDA_INVALID_HANDLE;
  });
}

/// Follows a wait that gave `error`, and reports what the work did wrong.
static int checkKernels(Program &program, int error) {
  if (error == CROQ_CUDA_NOT_READY)
    return error;
  check(program.context, error == CROQ_CUDA_SUCCESS
                             ? croqBeginCall(program.context)
                             : croqSynchronize(program.context));
  return error;
}

void croqProgramChooseDevice(const char *device) {
  std::scoped_lock lock(programMutex);
  chosenDevice = device;
}

void croqProgramCall(CroqEntry entry, void **arguments, int32_t waits) {
  withProgram([&](Program &p) {
    if (waits)
      check(p.context, croqMirrorSpans(p.context, nullptr, 0));
    check(p.context, entry(p.context, arguments));
    return CROQ_CUDA_SUCCESS;
  });
}

//===----------------------------------------------------------------------===//
// The device and its memory
//===----------------------------------------------------------------------===//

const char *croqProgramGetDeviceName() {
  const char *name = nullptr;
  withProgram([&](Program &p) {
    name = croqGetDeviceName(p.context);
    return CROQ_CUDA_SUCCESS;
  });
  return name;
}

int32_t croqProgramGetAttribute(int *value, int32_t attribute) {
  return withProgram(
      [&](Program &p) { return p.device->getAttribute(value, attribute); });
}

int32_t croqProgramGetMemory(uint64_t *freeBytes, uint64_t *totalBytes) {
  return withProgram(
      [&](Program &p) { return p.device->getMemory(freeBytes, totalBytes); });
}

int32_t croqProgramSynchronize() {
  return withProgram(
      [](Program &p) { return checkKernels(p, p.device->synchronize()); });
}

int32_t croqProgramAllocate(void **address, uint64_t bytes, int32_t kind) {
  return withProgram([&](Program &p) -> int {
    *address = nullptr;
    if (bytes == 0)
      return CROQ_CUDA_SUCCESS;
    Allocation allocation{bytes, static_cast<CroqMemoryKind>(kind)};
    int error = p.device->allocate(address, bytes, allocation.kind);
    if (error == CROQ_CUDA_SUCCESS)
      p.allocations[getAddress(*address)] = allocation;
    return error;
  });
}

int32_t croqProgramFree(void *address) {
  return withProgram([&](Program &p) -> int {
    auto node = p.allocations.extract(getAddress(address));
    if (!node)
      return address ? CROQ_CUDA_INVALID_VALUE : CROQ_CUDA_SUCCESS;
    return p.device->free(address, node.mapped().kind);
  });
}

static CroqCopyKind inferKind(const Program &program, const void *to,
                              const void *from) {
  if (program.isOnDevice(from))
    return program.isOnDevice(to) ? CROQ_COPY_DEVICE_TO_DEVICE
                                  : CROQ_COPY_DEVICE_TO_HOST;
  return program.isOnDevice(to) ? CROQ_COPY_HOST_TO_DEVICE
                                : CROQ_COPY_HOST_TO_HOST;
}

int32_t croqProgramCopy(void *to, const void *from, uint64_t bytes,
                        int32_t kind, void *stream) {
  return withStream(stream, [&](Program &p) -> int {
    if (bytes == 0)
      return CROQ_CUDA_SUCCESS;
    if (!to || !from || kind < 0 || kind > CROQ_COPY_DEFAULT)
      return CROQ_CUDA_INVALID_VALUE;
    // CUDA too goes by the addresses, where it knows them.
    CroqCopyKind actual = inferKind(p, to, from);
    if (actual == CROQ_COPY_HOST_TO_HOST && kind != CROQ_COPY_DEFAULT)
      actual = static_cast<CroqCopyKind>(kind);
    return p.device->copy(to, from, bytes, actual, stream);
  });
}

int32_t croqProgramFill(void *to, int32_t byte, uint64_t bytes, void *stream) {
  return withStream(stream, [&](Program &p) -> int {
    return bytes ? p.device->fill(to, byte, bytes, stream) : CROQ_CUDA_SUCCESS;
  });
}

//===----------------------------------------------------------------------===//
// Streams and events
//===----------------------------------------------------------------------===//

int32_t croqProgramCreateStream(void **stream, uint32_t flags) {
  return withProgram([&](Program &p) {
    int error = p.device->createStream(stream, flags);
    if (error == CROQ_CUDA_SUCCESS)
      p.streams.insert(*stream);
    return error;
  });
}

int32_t croqProgramDestroyStream(void *stream) {
  return withProgram([&](Program &p) -> int {
    return p.streams.erase(stream) ? p.device->destroyStream(stream)
                                   : CROQ_CUDA_INVALID_HANDLE;
  });
}

int32_t croqProgramFinishStream(void *stream, int32_t waits) {
  return withStream(stream, [&](Program &p) {
    return checkKernels(p, p.device->finishStream(stream, waits));
  });
}

int32_t croqProgramOrderAfterEvent(void *stream, void *event) {
  return withEvent(event, stream, [&](Program &p) {
    return p.device->orderAfterEvent(stream, event);
  });
}

int32_t croqProgramCreateEvent(void **event, uint32_t flags) {
  return withProgram([&](Program &p) {
    int error = p.device->createEvent(event, flags);
    if (error == CROQ_CUDA_SUCCESS)
      p.events.insert(*event);
    return error;
  });
}

int32_t croqProgramDestroyEvent(void *event) {
  return withEvent(event, nullptr, [&](Program &p) {
    p.events.erase(event);
    return p.device->destroyEvent(event);
  });
}

int32_t croqProgramRecordEvent(void *event, void *stream) {
  return withEvent(event, stream, [&](Program &p) {
    return p.device->recordEvent(event, stream);
  });
}

int32_t croqProgramFinishEvent(void *event, int32_t waits) {
  return withEvent(event, nullptr, [&](Program &p) {
    return checkKernels(p, p.device->finishEvent(event, waits));
  });
}

int32_t croqProgramGetElapsedTime(float *milliseconds, void *start, void *end) {
  return withEvent(start, nullptr, [&](Program &p) -> int {
    return p.events.contains(end)
               ? p.device->getElapsedTime(milliseconds, start, end)
               : CROQ_CUDA_INVALID_HANDLE;
  });
}
