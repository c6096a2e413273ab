//===- croq_device.h - What CUDA gives device functions ---------*- C++ -*-===//
//
// For clang's CUDA mode with no toolkit. The built-in variables and the math
// functions come from clang's own headers, which need this order, and need to
// come before any standard header.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_COMPAT_CUDA_CROQ_DEVICE_H
#define CROQ_COMPAT_CUDA_CROQ_DEVICE_H

#include "croq_qualifiers.h"

// clang-format off
#include <__clang_cuda_math_forward_declares.h>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <__clang_cuda_builtin_vars.h>
#define CUDA_VERSION 12040
#include <__clang_cuda_libdevice_declares.h>
#include <__clang_cuda_device_functions.h>
#include <__clang_cuda_math.h>
#undef CUDA_VERSION
#include <__clang_cuda_cmath.h>
#include <__clang_cuda_complex_builtins.h>
// clang-format on

#include "croq_floats.h"

#include <cassert>
#include <cstdio>
#include <cstring>

#define __CUDACC__ 1
#define CROQ_DEVICE static __device__ __forceinline__

extern "C" {
__device__ int printf(const char *, ...);
__device__ void __assertfail(const char *message, const char *file,
                             unsigned line, const char *function, size_t);
/// What `assert` calls.
__device__ inline void __assert_fail(const char *message, const char *file,
                                     unsigned line, const char *function) {
  __assertfail(message, file, line, function, sizeof(char));
}
}

#define CROQ_AS_VECTORS(Variable)                                              \
  __device__ inline Variable::operator dim3() const { return {x, y, z}; }      \
  __device__ inline Variable::operator uint3() const { return {x, y, z}; }
CROQ_AS_VECTORS(__cuda_builtin_threadIdx_t)
CROQ_AS_VECTORS(__cuda_builtin_blockIdx_t)
CROQ_AS_VECTORS(__cuda_builtin_blockDim_t)
CROQ_AS_VECTORS(__cuda_builtin_gridDim_t)
#undef CROQ_AS_VECTORS

/// clang has those of two `int`s.
template <typename A, typename B>
using CroqCommonNumber =
    std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>,
                     decltype(A() + B())>;
template <typename A, typename B>
__host__ CROQ_DEVICE CroqCommonNumber<A, B> min(A a, B b) {
  return b < a || a != a ? b : a;
}
template <typename A, typename B>
__host__ CROQ_DEVICE CroqCommonNumber<A, B> max(A a, B b) {
  return b > a || a != a ? b : a;
}

template <typename T>
CROQ_DEVICE T __ldg(const T *address) {
  return *address;
}
CROQ_DEVICE size_t __cvta_generic_to_shared(const void *address) {
  return (size_t)(__attribute__((address_space(3))) const void *)address;
}

//===----------------------------------------------------------------------===//
// Warps
//===----------------------------------------------------------------------===//

CROQ_DEVICE void __syncwarp(unsigned mask = ~0U) { __nvvm_bar_warp_sync(mask); }
CROQ_DEVICE unsigned __activemask() { return __nvvm_activemask(); }
CROQ_DEVICE int __all_sync(unsigned mask, int vote) {
  return __nvvm_vote_all_sync(mask, vote);
}
CROQ_DEVICE int __any_sync(unsigned mask, int vote) {
  return __nvvm_vote_any_sync(mask, vote);
}
CROQ_DEVICE unsigned __ballot_sync(unsigned mask, int vote) {
  return __nvvm_vote_ballot_sync(mask, vote);
}

#define CROQ_SHUFFLE(name, builtin, lastLane)                                  \
  template <typename T>                                                        \
  CROQ_DEVICE T name(unsigned mask, T value, int lane, int width = 32) {       \
    int words[(sizeof(T) + 3) / 4] = {};                                       \
    __builtin_memcpy(words, &value, sizeof(T));                                \
    for (int &word : words)                                                    \
      word = builtin(mask, word, lane, (32 - width) << 8 | lastLane);          \
    __builtin_memcpy(&value, words, sizeof(T));                                \
    return value;                                                              \
  }
CROQ_SHUFFLE(__shfl_sync, __nvvm_shfl_sync_idx_i32, 31)
CROQ_SHUFFLE(__shfl_up_sync, __nvvm_shfl_sync_up_i32, 0)
CROQ_SHUFFLE(__shfl_down_sync, __nvvm_shfl_sync_down_i32, 31)
CROQ_SHUFFLE(__shfl_xor_sync, __nvvm_shfl_sync_bfly_i32, 31)
#undef CROQ_SHUFFLE

//===----------------------------------------------------------------------===//
// Atomics
//===----------------------------------------------------------------------===//

#define CROQ_ATOMIC(name, builtin)                                             \
  template <typename T>                                                        \
  CROQ_DEVICE T name(T *address, std::common_type_t<T> value) {                \
    return builtin(address, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);   \
  }
CROQ_ATOMIC(atomicAdd, __scoped_atomic_fetch_add)
CROQ_ATOMIC(atomicSub, __scoped_atomic_fetch_sub)
CROQ_ATOMIC(atomicMin, __scoped_atomic_fetch_min)
CROQ_ATOMIC(atomicMax, __scoped_atomic_fetch_max)
CROQ_ATOMIC(atomicAnd, __scoped_atomic_fetch_and)
CROQ_ATOMIC(atomicOr, __scoped_atomic_fetch_or)
CROQ_ATOMIC(atomicXor, __scoped_atomic_fetch_xor)
CROQ_ATOMIC(atomicExch, __scoped_atomic_exchange_n)
#undef CROQ_ATOMIC

CROQ_DEVICE float atomicExch(float *address, float value) {
  return __fAtomicExch(address, value);
}
CROQ_DEVICE unsigned atomicInc(unsigned *address, unsigned limit) {
  return __uAtomicInc(address, limit);
}
CROQ_DEVICE unsigned atomicDec(unsigned *address, unsigned limit) {
  return __uAtomicDec(address, limit);
}
template <typename T>
CROQ_DEVICE T atomicCAS(T *address, std::common_type_t<T> expected,
                        std::common_type_t<T> value) {
  __scoped_atomic_compare_exchange_n(address, &expected, value, false,
                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                     __MEMORY_SCOPE_DEVICE);
  return expected;
}

#undef CROQ_DEVICE

#endif // CROQ_COMPAT_CUDA_CROQ_DEVICE_H
