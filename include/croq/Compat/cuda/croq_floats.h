//===- croq_floats.h - CUDA's narrow floats ---------------------*- C++ -*-===//
//
// Each holds its bits, and converts to and from the built-in numbers. Rounding
// is to nearest even. The 8-bit ones saturate, as CUDA's do.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_COMPAT_CUDA_CROQ_FLOATS_H
#define CROQ_COMPAT_CUDA_CROQ_FLOATS_H

#include "croq_qualifiers.h"

#include <cstdint>
#include <type_traits>

#define CROQ_ANYWHERE __host__ __device__ __forceinline__

namespace croq_floats {

template <typename To, typename From>
CROQ_ANYWHERE To reinterpret(From value) {
  return __builtin_bit_cast(To, value);
}

/// `Largest` is the bits of the largest finite value. The next code is
/// infinity, if there is one.
template <int Exponent, int Mantissa, unsigned Largest>
struct Format {
  static constexpr int bias = (1 << (Exponent - 1)) - 1;
  static constexpr unsigned sign = 1U << (Exponent + Mantissa), nan = sign - 1;
  static constexpr bool saturates = sign == 0x80;

  __host__ __device__ static unsigned encode(double value) {
    auto bits = reinterpret<uint64_t>(value);
    unsigned result = bits >> 63 ? sign : 0;
    if (value != value)
      return nan;
    int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023 + bias;
    int shift = 52 - Mantissa + (exponent < 1 ? 1 - exponent : 0);
    if (shift > 53)
      return result;
    uint64_t digits = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    digits += (1ULL << (shift - 1)) - 1 + (digits >> shift & 1);
    // The leading digit, and any carry out of the others, add to the exponent.
    uint64_t code = (exponent < 1 ? 0 : uint64_t(exponent - 1) << Mantissa) +
                    (digits >> shift);
    return result | (code <= Largest ? code : Largest + !saturates);
  }

  __host__ __device__ static float decode(unsigned bits) {
    unsigned code = bits & nan;
    float magnitude;
    if (code > Largest)
      magnitude = code == Largest + 1 && code != nan ? __builtin_inff()
                                                     : __builtin_nanf("");
    else
      magnitude = reinterpret<float>(code << (23 - Mantissa)) *
                  reinterpret<float>((254 - bias) << 23);
    return bits & sign ? -magnitude : magnitude;
  }
};

using E4M3 = Format<4, 3, 0x7E>;
using E5M2 = Format<5, 2, 0x7B>;

#ifdef __CUDA_ARCH__
/// The device has instructions for these.
template <typename Native>
struct NativeFormat {
  template <typename T>
  CROQ_ANYWHERE static unsigned encode(T value) {
    return reinterpret<uint16_t>(static_cast<Native>(value));
  }
  CROQ_ANYWHERE static float decode(uint16_t bits) {
    return reinterpret<Native>(bits);
  }
};
using F16 = NativeFormat<_Float16>;
using BF16 = NativeFormat<__bf16>;
#else
using F16 = Format<5, 10, 0x7BFF>;
using BF16 = Format<8, 7, 0x7F7F>;
#endif

template <typename T, typename = void>
constexpr bool isNarrow = false;
template <typename T>
constexpr bool isNarrow<T, typename T::IsNarrowFloat> = true;

template <typename T>
using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

} // namespace croq_floats

#define CROQ_FLOAT_UPDATE(Name, op)                                            \
  template <typename T>                                                        \
  CROQ_ANYWHERE Name &operator op## = (T other) {                              \
    return *this = static_cast<float>(*this) op other;                         \
  }

#define CROQ_FLOAT(Name, Bits, Format)                                         \
  struct Name {                                                                \
    using IsNarrowFloat = void;                                                \
    Name() = default;                                                          \
    template <typename T,                                                      \
              typename = std::enable_if_t<std::is_arithmetic_v<T> ||           \
                                          croq_floats::isNarrow<T>>>           \
    CROQ_ANYWHERE Name(T value)                                                \
        : __x(croq_floats::Format::encode(                                     \
              static_cast<croq_floats::Wide<T>>(value))) {}                    \
    CROQ_ANYWHERE operator float() const {                                     \
      return croq_floats::Format::decode(__x);                                 \
    }                                                                          \
    CROQ_FLOAT_UPDATE(Name, +)                                                 \
    CROQ_FLOAT_UPDATE(Name, -)                                                 \
    CROQ_FLOAT_UPDATE(Name, *)                                                 \
    CROQ_FLOAT_UPDATE(Name, /)                                                 \
    Bits __x;                                                                  \
  };
CROQ_FLOAT(__half, uint16_t, F16)
CROQ_FLOAT(__nv_bfloat16, uint16_t, BF16)
CROQ_FLOAT(__nv_fp8_e4m3, uint8_t, E4M3)
CROQ_FLOAT(__nv_fp8_e5m2, uint8_t, E5M2)
#undef CROQ_FLOAT
#undef CROQ_FLOAT_UPDATE

/// Two 16-bit floats of one type give that type. Other operands meet as floats.
template <typename T>
using CroqHalfOnly = std::enable_if_t<
    std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>, T>;

#define CROQ_FLOAT_BINARY(name, result)                                        \
  template <typename T>                                                        \
  CROQ_ANYWHERE CroqHalfOnly<T> name(T lhs, T rhs) {                           \
    float a = lhs, b = rhs;                                                    \
    return result;                                                             \
  }
CROQ_FLOAT_BINARY(operator+, (a + b))
CROQ_FLOAT_BINARY(operator-, (a - b))
CROQ_FLOAT_BINARY(operator*, (a * b))
CROQ_FLOAT_BINARY(operator/, (a / b))
CROQ_FLOAT_BINARY(__hadd, (a + b))
CROQ_FLOAT_BINARY(__hsub, (a - b))
CROQ_FLOAT_BINARY(__hmul, (a * b))
CROQ_FLOAT_BINARY(__hdiv, (a / b))
CROQ_FLOAT_BINARY(__hmax, __builtin_fmaxf(a, b))
CROQ_FLOAT_BINARY(__hmin, __builtin_fminf(a, b))
#undef CROQ_FLOAT_BINARY

template <typename T>
CROQ_ANYWHERE CroqHalfOnly<T> operator-(T value) {
  value.__x ^= 0x8000;
  return value;
}
template <typename T>
CROQ_ANYWHERE CroqHalfOnly<T> __hneg(T value) {
  return -value;
}
template <typename T>
CROQ_ANYWHERE CroqHalfOnly<T> __habs(T value) {
  value.__x &= 0x7FFF;
  return value;
}
template <typename T>
CROQ_ANYWHERE CroqHalfOnly<T> __hfma(T a, T b, T c) {
  return static_cast<double>(a) * static_cast<double>(b) + c;
}

#define CROQ_FLOAT_HELPERS(T, name)                                            \
  struct alignas(4) T##2 { T x, y; };                                          \
  CROQ_ANYWHERE T __float2##name(float value) { return value; }                \
  CROQ_ANYWHERE T __float2##name##_rn(float value) { return value; }           \
  CROQ_ANYWHERE T __double2##name(double value) { return value; }              \
  CROQ_ANYWHERE T __int2##name##_rn(int value) { return value; }               \
  CROQ_ANYWHERE float __##name##2float(T value) { return value; }              \
  CROQ_ANYWHERE unsigned short __##name##_as_ushort(T value) {                 \
    return value.__x;                                                          \
  }                                                                            \
  CROQ_ANYWHERE T __ushort_as_##name(unsigned short bits) {                    \
    return croq_floats::reinterpret<T>(bits);                                  \
  }                                                                            \
  CROQ_ANYWHERE T##2 __floats2##name##2_rn(float x, float y) {                 \
    return {x, y};                                                             \
  }                                                                            \
  CROQ_ANYWHERE float2 __##name##22float2(T##2 pair) {                         \
    return {pair.x, pair.y};                                                   \
  }                                                                            \
  CROQ_ANYWHERE T##2 __hadd2(T##2 a, T##2 b) {                                 \
    return {a.x + b.x, a.y + b.y};                                             \
  }                                                                            \
  CROQ_ANYWHERE T##2 __hmul2(T##2 a, T##2 b) {                                 \
    return {a.x * b.x, a.y * b.y};                                             \
  }                                                                            \
  CROQ_ANYWHERE T##2 __hfma2(T##2 a, T##2 b, T##2 c) {                         \
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                     \
  }
CROQ_FLOAT_HELPERS(__half, half)
CROQ_FLOAT_HELPERS(__nv_bfloat16, bfloat16)
#undef CROQ_FLOAT_HELPERS
#undef CROQ_ANYWHERE

using half = __half;
using half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#endif // CROQ_COMPAT_CUDA_CROQ_FLOATS_H
