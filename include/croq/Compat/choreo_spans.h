//===- choreo_spans.h - The arrays that __co__ functions take ---*- C++ -*-===//

#ifndef CROQ_COMPAT_CHOREO_SPANS_H
#define CROQ_COMPAT_CHOREO_SPANS_H

#include "choreo_types.h"

#include <atomic>
#include <cmath>
#include <initializer_list>
#include <ostream>
#include <type_traits>

namespace choreo {

/// The extents of an array.
template <size_t Rank>
class mdspan {
public:
  mdspan() = default;
  /// A single value stands for every extent.
  mdspan(std::initializer_list<size_t> list) {
    choreo_assert(list.size() == Rank || list.size() == 1,
                  "the number of extents differs from the rank");
    for (size_t dim = 0; dim < Rank; ++dim)
      extents[dim] = list.begin()[list.size() == 1 ? 0 : dim];
  }

  size_t &operator[](size_t dim) { return extents[dim]; }
  const size_t &operator[](size_t dim) const { return extents[dim]; }
  constexpr uint32_t size() const { return Rank; }
  const size_t *begin() const { return extents; }
  const size_t *end() const { return extents + Rank; }

  friend bool operator==(const mdspan &lhs, const mdspan &rhs) {
    return __builtin_memcmp(lhs.extents, rhs.extents, sizeof(extents)) == 0;
  }
  friend bool operator!=(const mdspan &lhs, const mdspan &rhs) {
    return !(lhs == rhs);
  }
  friend std::ostream &operator<<(std::ostream &os, const mdspan &shape) {
    for (size_t extent : shape)
      os << extent << ' ';
    return os;
  }

private:
  size_t extents[Rank] = {};
};

template <size_t Rank>
mdspan<Rank> make_mdspan(std::initializer_list<size_t> extents) {
  return extents;
}

template <size_t Rank>
size_t span_size(const mdspan<Rank> &shape) {
  size_t size = 1;
  for (size_t extent : shape)
    size *= extent;
  return size;
}

template <typename T>
void fill(T *begin, T *end, const T &value) {
  while (begin != end)
    *begin++ = value;
}
template <typename T>
void fill_n(T *begin, size_t count, const T &value) {
  choreo::fill(begin, begin + count, value);
}

namespace detail {
/// SplitMix64, from the same seed in every run.
inline uint64_t nextRandom() {
  static std::atomic<uint64_t> state;
  uint64_t bits = state += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// A subscript, which knows where it is written.
struct Index {
  template <typename T, typename = decltype(static_cast<int64_t>(T()))>
  Index(T value, const char *file = __builtin_FILE(),
        int line = __builtin_LINE())
      : value(static_cast<int64_t>(value)), file(file), line(line) {}

  [[noreturn]] void refuse(size_t extent) const {
    char text[96];
    std::snprintf(text, sizeof(text), "index %lld is outside an extent of %zu",
                  static_cast<long long>(value), extent);
    fail("", text, file, line);
  }

  int64_t value;
  const char *file;
  int line;
};

/// What is left of an array after some subscripts.
template <typename T, size_t Rank>
struct Rows {
  decltype(auto) operator[](Index index) const {
    if (static_cast<uint64_t>(index.value) >= extents[0])
      index.refuse(extents[0]);
    size_t offset = index.value;
    for (size_t dim = 1; dim < Rank; ++dim)
      offset *= extents[dim];
    if constexpr (Rank == 1)
      return data[offset];
    else
      return Rows<T, Rank - 1>{data + offset, extents + 1};
  }

  T *data;
  const size_t *extents;
};
} // namespace detail

namespace utils {
/// Both bounds can occur.
template <typename T>
void fill_random(T *data, size_t count, T low, T high) {
  for (size_t i = 0; i < count; ++i) {
    uint64_t bits = detail::nextRandom();
    if constexpr (std::is_integral_v<T>) {
      uint64_t choices = uint64_t(high) - uint64_t(low) + 1;
      data[i] = T(uint64_t(low) + (choices ? bits % choices : bits));
    } else {
      double fraction = double(bits >> 11) * 0x1p-53;
      data[i] = T(double(low) + fraction * (double(high) - double(low)));
    }
  }
}

template <typename T>
bool is_zero(const T &value) {
  return static_cast<double>(value) == 0;
}
} // namespace utils

/// A dense, row-major array that something else owns. Subscripts are checked.
template <typename T, size_t Rank>
class spanned_view {
  static_assert(Rank > 0);

public:
  explicit spanned_view(T *data, const mdspan<Rank> &shape)
      : elements(data), extents(shape) {}

  constexpr size_t rank() const { return Rank; }
  const mdspan<Rank> &shape() const { return extents; }
  size_t element_count() const { return span_size(extents); }
  size_t bytes() const { return element_count() * sizeof(T); }
  T *data() const { return elements; }
  spanned_view view() const { return *this; }

  decltype(auto) operator[](detail::Index index) const {
    return detail::Rows<T, Rank>{elements, extents.begin()}[index];
  }

  template <typename U>
  void fill(U value) {
    choreo::fill_n(elements, element_count(), static_cast<T>(value));
  }
  template <typename U, typename V>
  void fill_random(U low, V high) {
    utils::fill_random(elements, element_count(), static_cast<T>(low),
                       static_cast<T>(high));
  }
  void fill_fp8(float value) { fill(value); }
  void fill_random_fp8(float low, float high) { fill_random(low, high); }

  friend bool operator==(const spanned_view &lhs, const spanned_view &rhs) {
    bool areEqual = lhs.extents == rhs.extents;
    for (size_t i = 0, end = lhs.element_count(); areEqual && i < end; ++i)
      areEqual = lhs.elements[i] == rhs.elements[i];
    return areEqual;
  }
  friend bool operator!=(const spanned_view &lhs, const spanned_view &rhs) {
    return !(lhs == rhs);
  }

protected:
  T *elements;
  mdspan<Rank> extents;
};

/// Such an array, which owns its elements. They come from `malloc`.
template <typename T, size_t Rank>
class spanned_data : public spanned_view<T, Rank> {
public:
  using spanned_view<T, Rank>::spanned_view;
  spanned_data(spanned_data &&other) noexcept
      : spanned_view<T, Rank>(other.release()) {}
  spanned_data &operator=(spanned_data &&other) noexcept {
    spanned_view<T, Rank> taken = other.release();
    std::free(this->elements);
    spanned_view<T, Rank>::operator=(taken);
    return *this;
  }
  ~spanned_data() { std::free(this->elements); }

private:
  spanned_view<T, Rank> release() {
    spanned_view<T, Rank> whole = *this;
    this->elements = nullptr;
    this->extents = {};
    return whole;
  }
};

namespace detail {
template <typename T, size_t Rank>
using View = spanned_view<std::remove_const_t<T>, Rank>;

/// The extents in braces, of any integer types.
template <size_t Rank>
struct Extents : mdspan<Rank> {
  Extents(const mdspan<Rank> &shape) : mdspan<Rank>(shape) {}
  template <typename... Ts, typename = std::enable_if_t<
                                (sizeof...(Ts) == Rank || sizeof...(Ts) == 1) &&
                                (std::is_convertible_v<Ts, size_t> && ...)>>
  Extents(Ts... extents) : mdspan<Rank>{static_cast<size_t>(extents)...} {}
};
} // namespace detail

template <typename T, size_t Rank>
detail::View<T, Rank> make_spanview(const void *data,
                                    detail::Extents<Rank> shape) {
  return detail::View<T, Rank>(
      static_cast<std::remove_const_t<T> *>(const_cast<void *>(data)), shape);
}
template <size_t Rank, typename T>
detail::View<T, Rank> make_spanview(T *data, detail::Extents<Rank> shape) {
  return make_spanview<T, Rank>(data, shape);
}
template <size_t Rank, typename T>
detail::View<T, Rank> make_spanned(T *data, detail::Extents<Rank> shape) {
  return make_spanview<T, Rank>(data, shape);
}
template <typename T, size_t N>
auto make_spanview(T (&array)[N]) {
  constexpr size_t rank = std::rank_v<T> + 1;
  mdspan<rank> shape;
  shape[0] = N;
  if constexpr (rank > 1) {
    auto row = make_spanview(array[0]);
    for (size_t dim = 1; dim < rank; ++dim)
      shape[dim] = row.shape()[dim - 1];
  }
  return make_spanview<std::remove_all_extents_t<T>, rank>(array, shape);
}

/// The elements start as zeros.
template <typename T, size_t Rank>
spanned_data<T, Rank> make_spandata(detail::Extents<Rank> shape) {
  size_t count = 1;
  bool overflows = false;
  for (size_t extent : shape)
    overflows |= __builtin_mul_overflow(count, extent, &count);
  void *data = overflows ? nullptr : std::calloc(count ? count : 1, sizeof(T));
  choreo_assert(data, "the host has no memory for an array of this shape");
  return spanned_data<T, Rank>(static_cast<T *>(data), shape);
}
template <typename T, typename... Ts>
spanned_data<T, sizeof...(Ts)> make_spandata(Ts... extents) {
  return make_spandata<T, sizeof...(Ts)>({extents...});
}

template <size_t Rank, typename T>
auto copy_as_spanned(T *data, detail::Extents<Rank> shape) {
  auto copy = make_spandata<std::remove_const_t<T>, Rank>(shape);
  __builtin_memcpy(copy.data(), data, copy.bytes());
  return copy;
}

} // namespace choreo

#endif // CROQ_COMPAT_CHOREO_SPANS_H
