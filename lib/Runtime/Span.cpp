//===- Span.cpp - Sizes, checks and copies of strided arrays --------------===//

#include "Span.h"

#include "Error.h"

#include <cstring>

namespace croq::runtime {

/// More than any address space holds.
static constexpr int64_t maxElements = int64_t{1} << 56;

bool isDense(const CroqSpan &span) {
  if (isEmpty(span))
    return true;
  int64_t stride = 1;
  for (int dim = span.rank - 1; dim >= 0; --dim) {
    if (span.shape[dim] != 1 && span.strides[dim] != stride)
      return false;
    stride *= span.shape[dim];
  }
  return true;
}

bool areIdentical(const CroqSpan &a, const CroqSpan &b) {
  if (a.data != b.data || a.rank != b.rank ||
      getElementBytes(a) != getElementBytes(b))
    return false;
  for (int dim = 0; dim < a.rank; ++dim)
    if (a.shape[dim] != b.shape[dim] ||
        (a.shape[dim] != 1 && a.strides[dim] != b.strides[dim]))
      return false;
  return true;
}

static const char *getTypeName(int32_t type) {
  return static_cast<size_t>(type) < elementTypes.size()
             ? elementTypes[type].name
             : "an unknown type";
}

void checkSpan(const char *name, const CroqSpan &span, int32_t type,
               int32_t rank) {
  if (span.type != type)
    fail<ArgumentError>("parameter '", name, "' must have elements of ",
                        getTypeName(type), ", but has ",
                        getTypeName(span.type));
  if (span.rank != rank)
    fail<ArgumentError>("parameter '", name, "' must have rank ", rank,
                        ", but has rank ", span.rank);
  for (int dim = 0; dim < rank; ++dim)
    if (span.shape[dim] < 0)
      fail<ArgumentError>("dimension ", dim, " of parameter '", name,
                          "' has the negative extent ", span.shape[dim]);
  if (isEmpty(span))
    return;

  if (!span.data)
    fail<ArgumentError>("parameter '", name,
                        "' has elements, but its address is null");
  if (getAddress(span.data) & (getElementBytes(span) - 1))
    fail<ArgumentError>("parameter '", name,
                        "' must be aligned to its element size, ",
                        getElementBytes(span), " bytes");
  for (int dim = 0; dim < rank; ++dim) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(span.shape[dim] - 1, span.strides[dim],
                               &reach) ||
        reach > maxElements || reach < -maxElements)
      fail<ArgumentError>("dimension ", dim, " of parameter '", name,
                          "', with extent ", span.shape[dim], " and stride ",
                          span.strides[dim], ", does not fit in memory");
  }
}

uint64_t setDenseStrides(CroqSpan &span) {
  int64_t elements = 1;
  bool overflows = false;
  for (int dim = span.rank - 1; dim >= 0; --dim) {
    if (span.shape[dim] < 0)
      fail<ArgumentError>("dimension ", dim,
                          " of a buffer has the negative extent ",
                          span.shape[dim]);
    span.strides[dim] = elements;
    overflows |= __builtin_mul_overflow(elements, span.shape[dim], &elements);
  }
  if (isEmpty(span))
    return 0;
  if (overflows || elements > maxElements)
    fail<ArgumentError>(
        "a buffer of more than 2^56 elements does not fit in memory");
  return elements * getElementBytes(span);
}

static void copyFromDimension(const CroqSpan &to, const CroqSpan &from, int dim,
                              char *target, const char *source) {
  int64_t bytes = getElementBytes(to);
  if (dim == to.rank) {
    std::memcpy(target, source, bytes);
  } else if (dim + 1 == to.rank && to.strides[dim] == 1 &&
             from.strides[dim] == 1) {
    std::memcpy(target, source, bytes * to.shape[dim]);
  } else {
    for (int64_t i = 0; i < to.shape[dim]; ++i)
      copyFromDimension(to, from, dim + 1, target + i * to.strides[dim] * bytes,
                        source + i * from.strides[dim] * bytes);
  }
}

void copyElements(const CroqSpan &to, const CroqSpan &from) {
  if (!isEmpty(to))
    copyFromDimension(to, from, 0, static_cast<char *>(to.data),
                      static_cast<const char *>(from.data));
}

} // namespace croq::runtime
