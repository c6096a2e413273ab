//===- Program.h - The runtime of a .co file's C++ ----------------*- C -*-===//
//
// What `choreo.h` and Croq's `cuda_runtime.h` call. Neither names a context, so
// a process has one, which opens at its first use. Any thread may call.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_RUNTIME_PROGRAM_H
#define CROQ_RUNTIME_PROGRAM_H

#include "CAPI.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/// Names the device to open, as for croqCreateContext. The variable CROQ_DEVICE
/// overrides it, and with neither it is "auto".
void croqProgramChooseDevice(const char *device);

/// Calls a compiled function. If `waits`, its work is done on return, and a
/// span that it returns is on the host. A failure is printed, and ends the
/// process with status 1.
void croqProgramCall(CroqEntry entry, void **arguments, int32_t waits);

/// The values of `cudaError_t` that the functions below return. A kernel's
/// failure is not among them: it ends the process, as in croqProgramCall.
typedef enum CroqCudaError {
  CROQ_CUDA_SUCCESS = 0,
  CROQ_CUDA_INVALID_VALUE = 1,
  CROQ_CUDA_OUT_OF_MEMORY = 2,
  CROQ_CUDA_INVALID_HANDLE = 400,
  CROQ_CUDA_NOT_READY = 600
} CroqCudaError;

typedef enum CroqMemoryKind {
  CROQ_MEMORY_DEVICE,
  CROQ_MEMORY_PINNED,
  CROQ_MEMORY_MANAGED
} CroqMemoryKind;

/// The values of `cudaMemcpyKind`.
typedef enum CroqCopyKind {
  CROQ_COPY_HOST_TO_HOST,
  CROQ_COPY_HOST_TO_DEVICE,
  CROQ_COPY_DEVICE_TO_HOST,
  CROQ_COPY_DEVICE_TO_DEVICE,
  CROQ_COPY_DEFAULT
} CroqCopyKind;

const char *croqProgramGetDeviceName(void);
/// `attribute` is a `cudaDeviceAttr`.
int32_t croqProgramGetAttribute(int *value, int32_t attribute);
int32_t croqProgramGetMemory(uint64_t *freeBytes, uint64_t *totalBytes);
int32_t croqProgramSynchronize(void);

int32_t croqProgramAllocate(void **address, uint64_t bytes, int32_t kind);
int32_t croqProgramFree(void *address);
/// These two act in the order of `stream`.
int32_t croqProgramCopy(void *to, const void *from, uint64_t bytes,
                        int32_t kind, void *stream);
int32_t croqProgramFill(void *to, int32_t byte, uint64_t bytes, void *stream);

int32_t croqProgramCreateStream(void **stream, uint32_t flags);
int32_t croqProgramDestroyStream(void *stream);
/// Unless it `waits`, it only tells whether the stream is idle.
int32_t croqProgramFinishStream(void *stream, int32_t waits);
int32_t croqProgramOrderAfterEvent(void *stream, void *event);

int32_t croqProgramCreateEvent(void **event, uint32_t flags);
int32_t croqProgramDestroyEvent(void *event);
int32_t croqProgramRecordEvent(void *event, void *stream);
int32_t croqProgramFinishEvent(void *event, int32_t waits);
int32_t croqProgramGetElapsedTime(float *milliseconds, void *start, void *end);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif // CROQ_RUNTIME_PROGRAM_H
