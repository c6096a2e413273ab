//===- choreo_types.h - The scalar types of .co, in C++ ---------*- C++ -*-===//
//
// The part of choreo.h that device functions need too.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_COMPAT_CHOREO_TYPES_H
#define CROQ_COMPAT_CHOREO_TYPES_H

// A program that has NVIDIA's headers keeps them.
#if defined(__NVCC__) || defined(CUDART_VERSION)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#else
#include "cuda/croq_floats.h"
#include "cuda/cuda_runtime.h"
#endif

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#define __co_host__ __host__
#define __co_device__ __device__
#define __co_any__ __host__ __device__

namespace choreo {

using s8 = int8_t;
using s16 = int16_t;
using s32 = int32_t;
using s64 = int64_t;
using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using f32 = float;
using f64 = double;
using tf32 = float;
using f16 = __half;
using half = __half;
using bf16 = __nv_bfloat16;
using bfp16 = bf16;
using bfloat16 = bf16;
using f8_e4m3 = __nv_fp8_e4m3;
using f8_e5m2 = __nv_fp8_e5m2;
using f8 = f8_e4m3;
using f8_e4m3_t = f8_e4m3;
using f8_e5m2_t = f8_e5m2;
using float_e4m3_t = f8_e4m3;
using float_e5m2_t = f8_e5m2;
using stream_t = cudaStream_t;

template <typename T>
__co_any__ float to_f32(T value) {
  return static_cast<float>(value);
}
__co_any__ inline f32 f16_to_f32(f16 value) { return to_f32(value); }
__co_any__ inline f32 bf16_to_f32(bf16 value) { return to_f32(value); }
__co_any__ inline f16 f32_to_f16(f32 value) { return f16(value); }
__co_any__ inline bf16 f32_to_bf16(f32 value) { return bf16(value); }

namespace utils {
template <typename T>
__co_any__ T from_f32(float value) {
  return static_cast<T>(value);
}
} // namespace utils

namespace detail {
[[noreturn]] __co_any__ inline void fail(const char *what, const char *message,
                                         const char *file, int line) {
#ifdef __CUDA_ARCH__
  printf("%s:%d: error: %s%s\n", file, line, what, message);
  __builtin_trap();
#else
  std::fflush(nullptr);
  std::fprintf(stderr, "%s:%d: error: %s%s\n", file, line, what, message);
  std::abort();
#endif
}
} // namespace detail

__co_any__ inline void choreo_assert(bool holds, const char *message,
                                     const char *file = __builtin_FILE(),
                                     int line = __builtin_LINE()) {
  if (!holds)
    detail::fail("assertion failed: ", message, file, line);
}

} // namespace choreo

namespace croq {
using namespace choreo;
} // namespace croq

__co_any__ inline void croq_assert(bool holds, const char *message,
                                   const char *file = __builtin_FILE(),
                                   int line = __builtin_LINE()) {
  choreo::choreo_assert(holds, message, file, line);
}

#endif // CROQ_COMPAT_CHOREO_TYPES_H
