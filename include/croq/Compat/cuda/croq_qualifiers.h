//===- croq_qualifiers.h - CUDA's qualifiers and vectors --------*- C++ -*-===//

#ifndef CROQ_COMPAT_CUDA_CROQ_QUALIFIERS_H
#define CROQ_COMPAT_CUDA_CROQ_QUALIFIERS_H

#ifdef __CUDA__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#else
#define __host__
#define __device__
#endif
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define CROQ_VECTORS(name, T)                                                  \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                           \
  struct name##3 { T x, y, z; };                                               \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {                 \
    T x, y, z, w;                                                              \
  };                                                                           \
  __host__ __device__ inline name##2 make_##name##2(T x, T y) {                \
    return {x, y};                                                             \
  }                                                                            \
  __host__ __device__ inline name##3 make_##name##3(T x, T y, T z) {           \
    return {x, y, z};                                                          \
  }                                                                            \
  __host__ __device__ inline name##4 make_##name##4(T x, T y, T z, T w) {      \
    return {x, y, z, w};                                                       \
  }
CROQ_VECTORS(char, signed char)
CROQ_VECTORS(uchar, unsigned char)
CROQ_VECTORS(short, short)
CROQ_VECTORS(ushort, unsigned short)
CROQ_VECTORS(int, int)
CROQ_VECTORS(uint, unsigned)
CROQ_VECTORS(longlong, long long)
CROQ_VECTORS(ulonglong, unsigned long long)
CROQ_VECTORS(float, float)
CROQ_VECTORS(double, double)
#undef CROQ_VECTORS

struct dim3 {
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1,
                                     unsigned z = 1)
      : x(x), y(y), z(z) {}
  unsigned x, y, z;
};

#endif // CROQ_COMPAT_CUDA_CROQ_QUALIFIERS_H
