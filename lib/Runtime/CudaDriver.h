//===- CudaDriver.h - The part of the CUDA driver API in use ----*- C++ -*-===//
//
// Declared here so that the runtime builds without a CUDA toolkit. The mock
// driver in test/Runtime checks these declarations against cuda.h.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_RUNTIME_CUDADRIVER_H
#define CROQ_LIB_RUNTIME_CUDADRIVER_H

#include <cstddef>
#include <cstdint>

namespace croq::runtime::cuda {

/// CUresult; 0 is success.
using Result = int;
/// CUcontext, CUmodule, CUfunction, CUstream or CUevent.
using Handle = void *;
using Address = unsigned long long;

inline constexpr int multiprocessorCount = 16;
inline constexpr int computeCapabilityMajor = 75;
inline constexpr int computeCapabilityMinor = 76;
inline constexpr int maxSharedMemoryPerBlockOptin = 97;
inline constexpr int functionStaticSharedBytes = 1;
inline constexpr int functionMaxDynamicSharedBytes = 8;
inline constexpr int jitErrorLogBuffer = 5;
inline constexpr int jitErrorLogBufferBytes = 6;
inline constexpr unsigned hostAllocDeviceMap = 2;
inline constexpr unsigned memAttachGlobal = 1;
inline constexpr unsigned eventWithoutTiming = 2;
inline constexpr int captureModeRelaxed = 2;
inline constexpr int captureStatusNone = 0;
inline constexpr Result notReady = 600;

inline constexpr int tensorMapU8 = 0;
inline constexpr int tensorMapU16 = 1;
inline constexpr int tensorMapU32 = 2;
inline constexpr int tensorMapS32 = 3;
inline constexpr int tensorMapU64 = 4;
inline constexpr int tensorMapS64 = 5;
inline constexpr int tensorMapF16 = 6;
inline constexpr int tensorMapF32 = 7;
inline constexpr int tensorMapF64 = 8;
inline constexpr int tensorMapBF16 = 9;
inline constexpr int interleaveNone = 0;
inline constexpr int swizzleNone = 0;
inline constexpr int swizzle32B = 1;
inline constexpr int swizzle64B = 2;
inline constexpr int swizzle128B = 3;
inline constexpr int l2Promotion128B = 2;
inline constexpr int fillWithZeros = 0;

/// X(function, the suffix of its symbol, its parameter types...)
#define CROQ_CUDA_FUNCTIONS(X)                                                 \
  X(cuGetErrorName, , Result, const char **)                                   \
  X(cuGetErrorString, , Result, const char **)                                 \
  X(cuInit, , unsigned)                                                        \
  X(cuDeviceGet, , int *, int)                                                 \
  X(cuDeviceGetName, , char *, int, int)                                       \
  X(cuDeviceGetAttribute, , int *, int, int)                                   \
  X(cuDevicePrimaryCtxRetain, , Handle *, int)                                 \
  X(cuDevicePrimaryCtxRelease, _v2, int)                                       \
  X(cuCtxGetDevice, , int *)                                                   \
  X(cuCtxGetCurrent, , Handle *)                                               \
  X(cuCtxSetCurrent, , Handle)                                                 \
  X(cuCtxSynchronize, , void)                                                  \
  X(cuMemAllocAsync, , Address *, size_t, Handle)                              \
  X(cuMemFreeAsync, , Address, Handle)                                         \
  X(cuMemHostAlloc, , void **, size_t, unsigned)                               \
  X(cuMemFreeHost, , void *)                                                   \
  X(cuMemcpyHtoDAsync, _v2, Address, const void *, size_t, Handle)             \
  X(cuMemcpyDtoHAsync, _v2, void *, Address, size_t, Handle)                   \
  X(cuStreamSynchronize, , Handle)                                             \
  X(cuStreamWaitEvent, , Handle, Handle, unsigned)                             \
  X(cuStreamIsCapturing, , Handle, int *)                                      \
  X(cuThreadExchangeStreamCaptureMode, , int *)                                \
  X(cuEventCreate, , Handle *, unsigned)                                       \
  X(cuEventDestroy, _v2, Handle)                                               \
  X(cuEventRecord, , Handle, Handle)                                           \
  X(cuEventQuery, , Handle)                                                    \
  X(cuModuleLoadDataEx, , Handle *, const void *, unsigned, int *, void **)    \
  X(cuModuleUnload, , Handle)                                                  \
  X(cuModuleGetFunction, , Handle *, Handle, const char *)                     \
  X(cuFuncGetAttribute, , int *, int, Handle)                                  \
  X(cuFuncSetAttribute, , Handle, int, int)                                    \
  X(cuLaunchKernel, , Handle, unsigned, unsigned, unsigned, unsigned,          \
    unsigned, unsigned, unsigned, Handle, void **, void **)                    \
  X(cuLaunchCooperativeKernel, , Handle, unsigned, unsigned, unsigned,         \
    unsigned, unsigned, unsigned, unsigned, Handle, void **)                   \
  X(cuTensorMapEncodeTiled, , void *, int, uint32_t, void *, const uint64_t *, \
    const uint64_t *, const uint32_t *, const uint32_t *, int, int, int, int)

/// The same, for those that only the C++ of a .co file needs.
#define CROQ_CUDA_PROGRAM_FUNCTIONS(X)                                         \
  X(cuMemGetInfo, _v2, size_t *, size_t *)                                     \
  X(cuMemAlloc, _v2, Address *, size_t)                                        \
  X(cuMemAllocManaged, , Address *, size_t, unsigned)                          \
  X(cuMemFree, _v2, Address)                                                   \
  X(cuMemcpyAsync, , Address, Address, size_t, Handle)                         \
  X(cuMemsetD8Async, , Address, unsigned char, size_t, Handle)                 \
  X(cuStreamCreate, , Handle *, unsigned)                                      \
  X(cuStreamDestroy, _v2, Handle)                                              \
  X(cuStreamQuery, , Handle)                                                   \
  X(cuEventSynchronize, , Handle)

#define CROQ_DECLARE(name, suffix, ...) Result (*name)(__VA_ARGS__);

/// The functions of libcuda.so.1, which stays loaded.
struct Driver {
  /// Loads and initialises the driver, or throws.
  Driver();

  /// Throws unless `result` is success. `action` completes "cannot ...".
  void check(Result result, const char *action) const {
    if (result != 0)
      raise(result, action, "");
  }
  [[noreturn]] void raise(Result result, const char *action,
                          const char *log) const;

  CROQ_CUDA_FUNCTIONS(CROQ_DECLARE)
  /// Its first version, since drivers before CUDA 12.8 have no other.
  CROQ_DECLARE(cuEventElapsedTime, , float *, Handle, Handle)
};

struct ProgramDriver : Driver {
  ProgramDriver();

  CROQ_CUDA_PROGRAM_FUNCTIONS(CROQ_DECLARE)
};

#undef CROQ_DECLARE

} // namespace croq::runtime::cuda

#endif // CROQ_LIB_RUNTIME_CUDADRIVER_H
