//===- CAPI.cpp - The runtime's C ABI -------------------------------------===//

#include "croq/Runtime/CAPI.h"

#include "Context.h"
#include "CudaDevice.h"
#include "Error.h"
#include "Overlap.h"
#include "croq/Runtime/Interop.h"

#include <cstdlib>
#include <limits>

using namespace croq::runtime;

static CroqStatus setError(CroqContext *context, const char *where,
                           const std::string &message,
                           bool isArgumentError = false) {
  context->isArgumentError = isArgumentError;
  context->error = where && *where ? std::string(where) + ": " : "";
  context->error += "error: " + message;
  return CROQ_ERROR;
}

/// Turns what `body` throws into the context's error.
template <typename Body>
static CroqStatus guard(CroqContext *context, const char *where, Body body) {
  try {
    body();
    return CROQ_OK;
  } catch (const DeviceFault &fault) {
    context->error = fault.what();
    context->isArgumentError = false;
    return CROQ_ERROR;
  } catch (const ArgumentError &error) {
    return setError(context, where, error.what(), /*isArgumentError=*/true);
  } catch (const std::bad_alloc &) {
    return setError(context, where, "the host is out of memory");
  } catch (const std::exception &error) {
    return setError(context, where, error.what());
  }
}

/// As guard, for a body that needs the device. Without one, the error that
/// says why stands.
template <typename Body>
static CroqStatus withDevice(CroqContext *context, const char *where,
                             Body body) {
  if (!context->connection)
    return CROQ_ERROR;
  Connection &connection = *context->connection;
  return guard(context, where, [&] { body(connection); });
}

//===----------------------------------------------------------------------===//
// Called by compiled functions
//===----------------------------------------------------------------------===//

CroqStatus croqBeginCall(CroqContext *context) {
  return withDevice(context, nullptr,
                    [](Connection &c) { c.launcher.pollFault(); });
}

CroqStatus croqEndCall(CroqContext *context, CroqStatus status) {
  if (!context->connection)
    return CROQ_ERROR;
  Call &call = context->connection->call;
  // Memory is freed, or handed over, in the order of the context's stream.
  if (call.ownsMemory() && withDevice(context, nullptr, [](Connection &c) {
                             c.launcher.join();
                           }) != CROQ_OK)
    status = CROQ_ERROR;
  if (status == CROQ_OK && call.hasHostSpans())
    status = withDevice(context, nullptr, [&](Connection &c) {
      c.launcher.synchronize();
      call.copyBack();
    });
  context->connection->launcher.detach();
  call.release(/*keepResult=*/status == CROQ_OK);
  return status;
}

CroqStatus croqFail(CroqContext *context, const char *where, const char *format,
                    const int64_t *values) {
  // The format is trusted to name only values that there are.
  size_t count = values ? std::numeric_limits<uint16_t>::max() : 0;
  return guard(context, where, [&] {
    fail<ArgumentError>(formatMessage(format, {values, count}));
  });
}

CroqStatus croqCheckSpan(CroqContext *context, const char *where,
                         const char *name, const CroqSpan *span, int32_t type,
                         int32_t rank) {
  return guard(context, where, [&] { checkSpan(name, *span, type, rank); });
}

CroqStatus croqCheckOverlap(CroqContext *context, const char *where,
                            const char *writtenName, const CroqSpan *written,
                            const char *otherName, const CroqSpan *other,
                            int32_t allowIdentical) {
  if (other && allowIdentical && areIdentical(*written, *other))
    return CROQ_OK;
  Overlap overlap =
      other ? findOverlap(*written, *other) : findSelfOverlap(*written);
  if (overlap == Overlap::No)
    return CROQ_OK;
  return guard(context, where, [&] {
    fail<ArgumentError>(
        "parameter '", writtenName, "' is written, but ",
        overlap == Overlap::Yes
            ? "overlaps "
            : "its strides are too irregular to tell whether it overlaps ",
        other ? "parameter '" + std::string(otherName) + "'" : "itself");
  });
}

CroqStatus croqStage(CroqContext *context, const CroqSpan *host,
                     int32_t copyBack, CroqSpan *device) {
  return withDevice(context, nullptr, [&](Connection &c) {
    *device = c.call.stage(*host, copyBack);
  });
}

CroqStatus croqAllocateScratch(CroqContext *context, const char *where,
                               CroqSpan *span) {
  return withDevice(context, where,
                    [&](Connection &c) { c.call.allocateScratch(*span); });
}

CroqStatus croqCountMultiprocessors(CroqContext *context, int64_t *count) {
  return withDevice(context, nullptr, [&](Connection &c) {
    *count = c.launcher.getProperties().multiprocessors;
  });
}

CroqStatus croqReturnSpan(CroqContext *context, const CroqSpan *device,
                          int32_t onHost, CroqSpan *result) {
  return withDevice(context, nullptr, [&](Connection &c) {
    *result = c.call.returnSpan(*device, onHost);
  });
}

CroqStatus croqCopyToHost(CroqContext *context, void *host, const void *device,
                          uint64_t bytes) {
  return withDevice(context, nullptr, [&](Connection &c) {
    c.launcher.join();
    c.queue.copyToHost(host, device, bytes);
    c.launcher.pollFault();
  });
}

CroqStatus croqCopyToDevice(CroqContext *context, void *device,
                            const void *host, uint64_t bytes) {
  return withDevice(context, nullptr, [&](Connection &c) {
    c.launcher.join();
    c.queue.copyToDevice(device, host, bytes);
  });
}

CroqStatus croqEncodeTensorMap(CroqContext *context, const char *where,
                               const char *name, const CroqSpan *span,
                               const int64_t *box, int32_t swizzleBytes,
                               int32_t forStore, CroqTensorMap *map) {
  return withDevice(context, where, [&](Connection &c) {
    c.tensorMaps.encode(name, *span, box, swizzleBytes, forStore, *map);
  });
}

CroqStatus croqLaunch(CroqContext *context, const char *where,
                      const CroqKernel *kernel, const int64_t grid[3],
                      int64_t threads, int64_t sharedBytes, void **parameters) {
  return croqLaunchWith(context, where, kernel, grid, threads, sharedBytes,
                        parameters, /*flags=*/0, /*stream=*/nullptr);
}

CroqStatus croqLaunchWith(CroqContext *context, const char *where,
                          const CroqKernel *kernel, const int64_t grid[3],
                          int64_t threads, int64_t sharedBytes,
                          void **parameters, int32_t flags, void *stream) {
  return withDevice(context, where, [&](Connection &c) {
    c.launcher.launch(*kernel, grid, threads, sharedBytes, parameters, flags,
                      stream);
  });
}

//===----------------------------------------------------------------------===//
// Called by hosts
//===----------------------------------------------------------------------===//

CroqStatus croqCreateContext(const char *device, CroqContext **context) {
  *context = new CroqContext;
  return guard(*context, nullptr,
               [&] { (*context)->connection.emplace(openDevice(device)); });
}

CroqStatus croqCreateSeededSimulator(uint64_t seed, CroqContext **context) {
  *context = new CroqContext;
  return guard(*context, nullptr,
               [&] { (*context)->connection.emplace(openSimulator(seed)); });
}

void croqDestroyContext(CroqContext *context) { delete context; }

const char *croqGetError(const CroqContext *context) {
  return context->error.c_str();
}

int32_t croqIsSimulator(const CroqContext *context) {
  return context->connection &&
         context->connection->launcher.getProperties().isSimulator;
}

const char *croqGetArch(const CroqContext *context) {
  return context->connection ? context->connection->arch.c_str() : "";
}

const char *croqGetDeviceName(const CroqContext *context) {
  return context->connection
             ? context->connection->launcher.getProperties().name.c_str()
             : "";
}

CroqStatus croqCheckArch(CroqContext *context, const char *arch) {
  return withDevice(context, nullptr,
                    [&](Connection &c) { c.launcher.checkArch(arch); });
}

void croqSetStream(CroqContext *context, void *stream) {
  if (context->connection)
    context->connection->queue.stream = stream;
}

CroqStatus croqSynchronize(CroqContext *context) {
  return withDevice(context, nullptr,
                    [](Connection &c) { c.launcher.synchronize(); });
}

CroqStatus croqStartProfile(CroqContext *context) {
  return withDevice(context, nullptr,
                    [](Connection &c) { c.queue.device->startProfile(); });
}

CroqStatus croqGetProfile(CroqContext *context, const char **table) {
  return withDevice(context, nullptr, [&](Connection &c) {
    context->profile = c.queue.device->getProfile();
    *table = context->profile.c_str();
  });
}

CroqStatus croqAllocate(CroqContext *context, uint64_t bytes, void **device) {
  return withDevice(context, nullptr,
                    [&](Connection &c) { *device = c.queue.allocate(bytes); });
}

void croqFree(CroqContext *context, void *device) {
  if (context->connection)
    context->connection->queue.free(device);
}

void croqFreeHostResult(void *data) { std::free(data); }

//===----------------------------------------------------------------------===//
// Called by language bindings
//===----------------------------------------------------------------------===//

int32_t croqGetDeviceOrdinal(const CroqContext *context) {
  return context->connection
             ? getCudaOrdinal(*context->connection->queue.device)
             : -1;
}

void *croqGetStream(const CroqContext *context) {
  return context->connection ? context->connection->queue.stream : nullptr;
}

int32_t croqIsArgumentError(const CroqContext *context) {
  return context->isArgumentError;
}

void croqSetAllocator(CroqContext *context, const CroqAllocator *allocator) {
  if (context->connection)
    context->connection->call.setAllocator(allocator);
}

CroqStatus croqMirrorSpans(CroqContext *context,
                           const CroqMirrorRequest *requests, uint64_t count) {
  CroqStatus status = withDevice(context, nullptr, [&](Connection &c) {
    c.call.mirror({requests, count});
  });
  return status == CROQ_OK ? status : croqEndCall(context, status);
}

void croqAdoptSpan(CroqContext *context, const char *name,
                   const CroqSpan *span) {
  if (context->connection)
    context->connection->call.adopt(name, span);
}

CroqStatus croqOrderStreams(CroqContext *context, void *earlier, void *later) {
  return withDevice(context, nullptr, [&](Connection &c) {
    c.queue.device->orderStreams(earlier, later);
  });
}

int32_t croqIsCapturing(CroqContext *context) {
  return context->connection &&
         context->connection->queue.device->isCapturing(croqGetStream(context));
}

CroqStatus croqRecordEvent(CroqContext *context, int32_t isTimed,
                           CroqEvent **event) {
  return withDevice(context, nullptr, [&](Connection &c) {
    *event = static_cast<CroqEvent *>(
        c.queue.device->recordEvent(c.queue.stream, isTimed));
  });
}

int32_t croqIsEventDone(CroqContext *context, CroqEvent *event) {
  return !context->connection ||
         context->connection->queue.device->isDone(event);
}

CroqStatus croqGetElapsedTime(CroqContext *context, CroqEvent *start,
                              CroqEvent *end, double *seconds) {
  return withDevice(context, nullptr, [&](Connection &c) {
    *seconds = c.queue.device->getSeconds(start, end);
  });
}

void croqDestroyEvent(CroqContext *context, CroqEvent *event) {
  if (context->connection && event)
    context->connection->queue.device->destroyEvent(event);
}
