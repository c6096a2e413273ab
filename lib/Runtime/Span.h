//===- Span.h - Sizes, checks and copies of strided arrays ------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_SPAN_H
#define CROQ_LIB_RUNTIME_SPAN_H

#include "croq/Runtime/CAPI.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace croq::runtime {

struct ElementType {
  const char *name;
  int64_t bytes;
};

/// Indexed by CroqType.
inline constexpr std::array<ElementType, CROQ_F64 + 1> elementTypes = {{
    {"bool", 1},
    {"s8", 1},
    {"u8", 1},
    {"s16", 2},
    {"u16", 2},
    {"s32", 4},
    {"u32", 4},
    {"s64", 8},
    {"u64", 8},
    {"f8_e4m3", 1},
    {"f8_e5m2", 1},
    {"f16", 2},
    {"bf16", 2},
    {"f32", 4},
    {"f64", 8},
}};

inline int64_t getElementBytes(const CroqSpan &span) {
  return elementTypes[span.type].bytes;
}

inline uint64_t getAddress(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

inline void *getPointer(uint64_t address) {
  return reinterpret_cast<void *>(address);
}

inline bool isEmpty(const CroqSpan &span) {
  return std::any_of(span.shape, span.shape + span.rank,
                     [](int64_t extent) { return extent == 0; });
}

/// Whether the elements are in row-major order with no gaps.
bool isDense(const CroqSpan &span);

/// Whether each index names the same bytes in both.
bool areIdentical(const CroqSpan &a, const CroqSpan &b);

/// Throws unless the parameter `name` is a well-formed span of this type and
/// rank. Byte offsets within a span that passes are far from overflowing.
void checkSpan(const char *name, const CroqSpan &span, int32_t type,
               int32_t rank);

/// Sets row-major strides and returns the size in bytes. Throws if an extent
/// is negative or the size is absurd.
uint64_t setDenseStrides(CroqSpan &span);

/// Copies between host spans of one shape and type.
void copyElements(const CroqSpan &to, const CroqSpan &from);

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_SPAN_H
