//===- cuda_runtime.h - The common calls of CUDA's runtime ------*- C++ -*-===//
//
// They go to Croq's runtime, and from there to a GPU's driver or to the
// simulator. A program sees one device.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_COMPAT_CUDA_CUDA_RUNTIME_H
#define CROQ_COMPAT_CUDA_CUDA_RUNTIME_H

#include "../../Runtime/Program.h"
#include "croq_qualifiers.h"

#include <cstddef>

/// X(name, value, text)
#define CROQ_CUDA_ERRORS(X)                                                    \
  X(cudaSuccess, CROQ_CUDA_SUCCESS, "no error")                                \
  X(cudaErrorInvalidValue, CROQ_CUDA_INVALID_VALUE, "invalid argument")        \
  X(cudaErrorMemoryAllocation, CROQ_CUDA_OUT_OF_MEMORY, "out of memory")       \
  X(cudaErrorNoDevice, 100, "no device")                                       \
  X(cudaErrorInvalidDevice, 101, "invalid device ordinal")                     \
  X(cudaErrorInvalidResourceHandle, CROQ_CUDA_INVALID_HANDLE,                  \
    "invalid resource handle")                                                 \
  X(cudaErrorNotReady, CROQ_CUDA_NOT_READY, "device not ready")                \
  X(cudaErrorUnknown, 999, "unknown error")

enum cudaError : int {
#define CROQ_ENUMERATOR(name, value, text) name = value,
  CROQ_CUDA_ERRORS(CROQ_ENUMERATOR)
#undef CROQ_ENUMERATOR
};
using cudaError_t = cudaError;
using cudaStream_t = struct CUstream_st *;
using cudaEvent_t = struct CUevent_st *;

enum cudaMemcpyKind {
  cudaMemcpyHostToHost = CROQ_COPY_HOST_TO_HOST,
  cudaMemcpyHostToDevice = CROQ_COPY_HOST_TO_DEVICE,
  cudaMemcpyDeviceToHost = CROQ_COPY_DEVICE_TO_HOST,
  cudaMemcpyDeviceToDevice = CROQ_COPY_DEVICE_TO_DEVICE,
  cudaMemcpyDefault = CROQ_COPY_DEFAULT
};

/// X(attribute, value, the member of cudaDeviceProp)
#define CROQ_CUDA_ATTRIBUTES(X)                                                \
  X(MaxThreadsPerBlock, 1, maxThreadsPerBlock)                                 \
  X(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock)                             \
  X(WarpSize, 10, warpSize)                                                    \
  X(MaxRegistersPerBlock, 12, regsPerBlock)                                    \
  X(MultiProcessorCount, 16, multiProcessorCount)                              \
  X(L2CacheSize, 38, l2CacheSize)                                              \
  X(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor)              \
  X(ComputeCapabilityMajor, 75, major)                                         \
  X(ComputeCapabilityMinor, 76, minor)                                         \
  X(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor)          \
  X(CooperativeLaunch, 95, cooperativeLaunch)                                  \
  X(MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin)

enum cudaDeviceAttr {
#define CROQ_ENUMERATOR(name, value, member) cudaDevAttr##name = value,
  CROQ_CUDA_ATTRIBUTES(CROQ_ENUMERATOR)
#undef CROQ_ENUMERATOR
};

struct cudaDeviceProp {
  char name[256];
  size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerBlockOptin,
      sharedMemPerMultiprocessor;
  int major, minor, multiProcessorCount, warpSize, regsPerBlock, l2CacheSize,
      maxThreadsPerBlock, maxThreadsPerMultiProcessor, cooperativeLaunch;
};

constexpr unsigned cudaStreamDefault = 0, cudaStreamNonBlocking = 1;
constexpr unsigned cudaEventDefault = 0, cudaEventBlockingSync = 1,
                   cudaEventDisableTiming = 2;
constexpr unsigned cudaHostAllocDefault = 0, cudaHostAllocPortable = 1,
                   cudaHostAllocMapped = 2;
constexpr unsigned cudaMemAttachGlobal = 1;

/// The namespace keeps these apart from libcudart's, should both be linked.
inline namespace croq_cuda {

inline thread_local cudaError_t croqLastError = cudaSuccess;

inline cudaError_t croqRemember(int32_t code) {
  auto error = static_cast<cudaError_t>(code);
  if (error != cudaSuccess && error != cudaErrorNotReady)
    croqLastError = error;
  return error;
}

inline cudaError_t cudaPeekAtLastError() { return croqLastError; }
inline cudaError_t cudaGetLastError() {
  cudaError_t error = croqLastError;
  croqLastError = cudaSuccess;
  return error;
}
inline const char *cudaGetErrorName(cudaError_t error) {
#define CROQ_NAME(name, value, text) error == name ? #name:
  return CROQ_CUDA_ERRORS(CROQ_NAME) "cudaErrorUnknown";
#undef CROQ_NAME
}
inline const char *cudaGetErrorString(cudaError_t error) {
#define CROQ_TEXT(name, value, text) error == name ? text:
  return CROQ_CUDA_ERRORS(CROQ_TEXT) "unknown error";
#undef CROQ_TEXT
}

//===----------------------------------------------------------------------===//
// The device
//===----------------------------------------------------------------------===//

inline cudaError_t cudaGetDeviceCount(int *count) {
  *count = 1;
  return cudaSuccess;
}
inline cudaError_t cudaGetDevice(int *device) {
  *device = 0;
  return cudaSuccess;
}
inline cudaError_t cudaSetDevice(int device) {
  return croqRemember(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}
inline cudaError_t cudaDeviceSynchronize() {
  return croqRemember(croqProgramSynchronize());
}
inline cudaError_t cudaDeviceReset() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
  return croqRemember(croqProgramGetMemory(free, total));
}
inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute,
                                          int device) {
  return device != 0 ? cudaSetDevice(device)
                     : croqRemember(croqProgramGetAttribute(value, attribute));
}
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties,
                                           int device) {
  *properties = {};
  int value = 0;
#define CROQ_READ(name, number, member)                                        \
  if (auto error = cudaDeviceGetAttribute(&value, cudaDevAttr##name, device))  \
    return error;                                                              \
  properties->member = value;
  CROQ_CUDA_ATTRIBUTES(CROQ_READ)
#undef CROQ_READ
  __builtin_strncpy(properties->name, croqProgramGetDeviceName(),
                    sizeof(properties->name) - 1);
  size_t free = 0;
  return cudaMemGetInfo(&free, &properties->totalGlobalMem);
}

//===----------------------------------------------------------------------===//
// Streams and events
//===----------------------------------------------------------------------===//

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream,
                                             unsigned flags) {
  void *handle = nullptr;
  int32_t code = croqProgramCreateStream(&handle, flags);
  *stream = static_cast<cudaStream_t>(handle);
  return croqRemember(code);
}
inline cudaError_t cudaStreamCreate(cudaStream_t *stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return croqRemember(croqProgramDestroyStream(stream));
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return croqRemember(croqProgramFinishStream(stream, true));
}
inline cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return croqRemember(croqProgramFinishStream(stream, false));
}
inline cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                       unsigned = 0) {
  return croqRemember(croqProgramOrderAfterEvent(stream, event));
}

inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event,
                                            unsigned flags) {
  void *handle = nullptr;
  int32_t code = croqProgramCreateEvent(&handle, flags);
  *event = static_cast<cudaEvent_t>(handle);
  return croqRemember(code);
}
inline cudaError_t cudaEventCreate(cudaEvent_t *event,
                                   unsigned flags = cudaEventDefault) {
  return cudaEventCreateWithFlags(event, flags);
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return croqRemember(croqProgramDestroyEvent(event));
}
inline cudaError_t cudaEventRecord(cudaEvent_t event,
                                   cudaStream_t stream = nullptr) {
  return croqRemember(croqProgramRecordEvent(event, stream));
}
inline cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return croqRemember(croqProgramFinishEvent(event, true));
}
inline cudaError_t cudaEventQuery(cudaEvent_t event) {
  return croqRemember(croqProgramFinishEvent(event, false));
}
inline cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start,
                                        cudaEvent_t end) {
  return croqRemember(croqProgramGetElapsedTime(milliseconds, start, end));
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

template <typename T>
cudaError_t croqAllocateAs(T **address, size_t bytes, CroqMemoryKind kind) {
  if (!address)
    return croqRemember(cudaErrorInvalidValue);
  void *memory = nullptr;
  int32_t code = croqProgramAllocate(&memory, bytes, kind);
  *address = static_cast<T *>(memory);
  return croqRemember(code);
}
template <typename T>
cudaError_t cudaMalloc(T **address, size_t bytes) {
  return croqAllocateAs(address, bytes, CROQ_MEMORY_DEVICE);
}
template <typename T>
cudaError_t cudaMallocAsync(T **address, size_t bytes, cudaStream_t) {
  return cudaMalloc(address, bytes);
}
template <typename T>
cudaError_t cudaMallocManaged(T **address, size_t bytes,
                              unsigned = cudaMemAttachGlobal) {
  return croqAllocateAs(address, bytes, CROQ_MEMORY_MANAGED);
}
template <typename T>
cudaError_t cudaMallocHost(T **address, size_t bytes) {
  return croqAllocateAs(address, bytes, CROQ_MEMORY_PINNED);
}
template <typename T>
cudaError_t cudaHostAlloc(T **address, size_t bytes, unsigned) {
  return cudaMallocHost(address, bytes);
}
template <typename T>
cudaError_t cudaHostGetDevicePointer(T **device, void *host, unsigned) {
  *device = static_cast<T *>(host);
  return cudaSuccess;
}

inline cudaError_t cudaFree(void *address) {
  cudaError_t error = cudaDeviceSynchronize();
  return error ? error : croqRemember(croqProgramFree(address));
}
inline cudaError_t cudaFreeHost(void *address) { return cudaFree(address); }
inline cudaError_t cudaFreeAsync(void *address, cudaStream_t) {
  return cudaFree(address);
}

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                                   cudaMemcpyKind kind,
                                   cudaStream_t stream = nullptr) {
  return croqRemember(croqProgramCopy(to, from, bytes, kind, stream));
}
inline cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes,
                              cudaMemcpyKind kind) {
  cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind);
  return error ? error : cudaStreamSynchronize(nullptr);
}
inline cudaError_t cudaMemcpy2D(void *to, size_t toPitch, const void *from,
                                size_t fromPitch, size_t width, size_t height,
                                cudaMemcpyKind kind) {
  if (width > toPitch || width > fromPitch)
    return croqRemember(cudaErrorInvalidValue);
  for (size_t row = 0; row < height; ++row)
    if (cudaError_t error = cudaMemcpyAsync(
            static_cast<char *>(to) + row * toPitch,
            static_cast<const char *>(from) + row * fromPitch, width, kind))
      return error;
  return cudaStreamSynchronize(nullptr);
}
inline cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes,
                                   cudaStream_t stream = nullptr) {
  return croqRemember(croqProgramFill(to, byte, bytes, stream));
}
inline cudaError_t cudaMemset(void *to, int byte, size_t bytes) {
  cudaError_t error = cudaMemsetAsync(to, byte, bytes);
  return error ? error : cudaStreamSynchronize(nullptr);
}

} // namespace croq_cuda

#undef CROQ_CUDA_ATTRIBUTES
#undef CROQ_CUDA_ERRORS

#endif // CROQ_COMPAT_CUDA_CUDA_RUNTIME_H
