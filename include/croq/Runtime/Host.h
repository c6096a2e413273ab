//===- Host.h - Typed spans and contexts for C++ hosts ----------*- C++ -*-===//
//
// What the headers that `croq build` writes are made of. It needs C++17, and
// throws nothing.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_RUNTIME_HOST_H
#define CROQ_RUNTIME_HOST_H

#include "croq/Runtime/CAPI.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace croq::host {

/// The floats that C++17 lacks, as their bits.
struct F16 {
  uint16_t bits;
};
struct BF16 {
  uint16_t bits;
};
struct F8E4M3 {
  uint8_t bits;
};
struct F8E5M2 {
  uint8_t bits;
};

constexpr CroqType getType(bool) { return CROQ_BOOL; }
constexpr CroqType getType(int8_t) { return CROQ_S8; }
constexpr CroqType getType(uint8_t) { return CROQ_U8; }
constexpr CroqType getType(int16_t) { return CROQ_S16; }
constexpr CroqType getType(uint16_t) { return CROQ_U16; }
constexpr CroqType getType(int32_t) { return CROQ_S32; }
constexpr CroqType getType(uint32_t) { return CROQ_U32; }
constexpr CroqType getType(int64_t) { return CROQ_S64; }
constexpr CroqType getType(uint64_t) { return CROQ_U64; }
constexpr CroqType getType(F8E4M3) { return CROQ_F8_E4M3; }
constexpr CroqType getType(F8E5M2) { return CROQ_F8_E5M2; }
constexpr CroqType getType(F16) { return CROQ_F16; }
constexpr CroqType getType(BF16) { return CROQ_BF16; }
constexpr CroqType getType(float) { return CROQ_F32; }
constexpr CroqType getType(double) { return CROQ_F64; }

/// A cudaStream_t or a CUstream. Null is the default stream.
using Stream = void *;

enum class Memory { Host, Device };

/// An array that something else owns. Strides count elements.
template <Memory Where, typename T, int Rank>
class Span {
  static_assert(Rank >= 0 && Rank <= CROQ_MAX_RANK);

public:
  using Sizes = std::array<int64_t, Rank>;

  Span() : Span(nullptr, Sizes{}) {}

  /// Dense and row-major.
  Span(T *data, const Sizes &shape) : Span(data, shape, Sizes{}) {
    int64_t stride = 1;
    for (int dim = Rank - 1; dim >= 0; stride *= shape[dim--])
      span.strides[dim] = stride;
  }

  Span(T *data, const Sizes &shape, const Sizes &strides)
      : span{const_cast<std::remove_const_t<T> *>(data),
             getType(T{}),
             Rank,
             {},
             {}} {
    for (int dim = 0; dim < Rank; ++dim) {
      span.shape[dim] = shape[dim];
      span.strides[dim] = strides[dim];
    }
  }

  template <typename U, typename = std::enable_if_t<std::is_same_v<const U, T>>>
  Span(Span<Where, U, Rank> other) : span(*other.get()) {}

  T *data() const { return static_cast<T *>(span.data); }
  int64_t extent(int dim) const { return span.shape[dim]; }
  int64_t stride(int dim) const { return span.strides[dim]; }
  CroqSpan *get() { return &span; }

private:
  CroqSpan span;
};

template <typename T, int Rank>
using HostSpan = Span<Memory::Host, T, Rank>;
template <typename T, int Rank>
using DeviceSpan = Span<Memory::Device, T, Rank>;

/// Owns a CroqContext, and converts to one.
class Context {
public:
  /// `device` is "auto", "gpu" or "sim".
  explicit Context(const char *device = "auto")
      : status(croqCreateContext(device, &context)) {}
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context() { croqDestroyContext(context); }

  /// If not, `getError` says why, and nothing else may be called.
  bool isOpen() const { return status == CROQ_OK; }
  const char *getError() const { return croqGetError(context); }
  operator CroqContext *() const { return context; }

private:
  CroqContext *context = nullptr;
  CroqStatus status;
};

} // namespace croq::host

#endif // CROQ_RUNTIME_HOST_H
