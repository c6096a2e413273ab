//===- choreo.h - Croqtile's host API, on Croq's runtime --------*- C++ -*-===//
//
// The C++ of a .co file sees this without including it. Other C++ includes it
// to call the functions of an object from `croq -c`. It needs C++17.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_COMPAT_CHOREO_H
#define CROQ_COMPAT_CHOREO_H

#include "../Runtime/Program.h"
#include "choreo_spans.h"

// Programs count on these too.
#include <algorithm>
#include <cassert>
#include <cstring>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace choreo {

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

inline void runtime_check(bool holds, const std::string &message,
                          const char *file = __builtin_FILE(),
                          int line = __builtin_LINE()) {
  choreo_assert(holds, message.c_str(), file, line);
}

/// Takes what a CUDA call returns.
inline void abend_true(int error, const char *file = __builtin_FILE(),
                       int line = __builtin_LINE()) {
  if (error)
    detail::fail("CUDA: ", cudaGetErrorString(static_cast<cudaError_t>(error)),
                 file, line);
}

inline void abend_false(bool holds, const char *file = __builtin_FILE(),
                        int line = __builtin_LINE()) {
  choreo_assert(holds, "abend_false", file, line);
}

inline void verify_device_status() { abend_true(cudaDeviceSynchronize()); }

//===----------------------------------------------------------------------===//
// Samples of a matrix product
//===----------------------------------------------------------------------===//

struct SampledVerifierConfig {
  size_t num_samples = 512;
  float base_tol = 1.0f;
  float rel_tol = 0.01f;
  bool verbose = false;
};

namespace detail {
/// Compares `c` with `a` times `b`, or times the transpose of `b`.
template <bool IsTransposed, typename A, typename B, typename C>
struct ProductCheck {
  bool matches(size_t row, size_t column, bool reports) const {
    double wanted = 0;
    for (size_t k = 0; k < a.shape()[1]; ++k)
      wanted += double(to_f32(a[row][k])) *
                to_f32(IsTransposed ? b[column][k] : b[k][column]);
    double found = to_f32(c[row][column]);
    bool isClose = std::abs(found - wanted) <=
                   absoluteError + relativeError * std::abs(wanted);
    if (!isClose && reports)
      std::fprintf(stderr, "element [%zu][%zu] is %g, but should be %g\n", row,
                   column, found, wanted);
    return isClose;
  }

  void checkGrid(size_t rows, size_t columns) const {
    size_t height = c.shape()[0], width = c.shape()[1];
    auto getStep = [](size_t extent, size_t count) {
      return std::max<size_t>(extent / std::max<size_t>(count, 1), 1);
    };
    for (size_t row = 0; row < height; row += getStep(height, rows))
      for (size_t column = 0; column < width; column += getStep(width, columns))
        choreo_assert(matches(row, column, true), "the product is wrong", file,
                      line);
  }

  /// One element from each of `count` equal runs of `c`.
  void checkSamples(size_t count, bool reportsAll) const {
    size_t width = c.shape()[1], total = c.shape()[0] * width, wrong = 0;
    count = std::min(count, total);
    for (size_t run = 0; run < count; ++run) {
      size_t position = run * total / count + nextRandom() % (total / count);
      wrong +=
          !matches(position / width, position % width, reportsAll || wrong < 5);
    }
    choreo_assert(wrong == 0, "the product is wrong", file, line);
  }

  A &a;
  B &b;
  C &c;
  float absoluteError, relativeError;
  const char *file;
  int line;
};
} // namespace detail

#define CROQ_VERIFIERS(layout, isTransposed)                                   \
  template <typename A, typename B, typename C>                                \
  void verify_matmul_##layout##_subset(                                        \
      A &a, B &b, C &c, float absoluteError, float relativeError,              \
      size_t rows = 8, size_t columns = 8,                                     \
      const char *file = __builtin_FILE(), int line = __builtin_LINE()) {      \
    detail::ProductCheck<isTransposed, A, B, C>{                               \
        a, b, c, absoluteError, relativeError, file, line}                     \
        .checkGrid(rows, columns);                                             \
  }                                                                            \
  template <typename A, typename B, typename C>                                \
  void verify_matmul_##layout##_sampled(                                       \
      A &a, B &b, C &c, const SampledVerifierConfig &config = {},              \
      const char *file = __builtin_FILE(), int line = __builtin_LINE()) {      \
    detail::ProductCheck<isTransposed, A, B, C>{                               \
        a, b, c, config.base_tol, config.rel_tol, file, line}                  \
        .checkSamples(config.num_samples, config.verbose);                     \
  }
CROQ_VERIFIERS(row_col, false)
CROQ_VERIFIERS(row_row, true)
#undef CROQ_VERIFIERS

//===----------------------------------------------------------------------===//
// Timing
//===----------------------------------------------------------------------===//

struct TimerOption {
  int warmup = 10;
  int repeat = 100;
  bool sync = true;
};

/// The mean time of a call in milliseconds, between two CUDA events.
template <typename Function, typename... Args>
double timing(Function &&function, const TimerOption &options, Args &&...args) {
  cudaEvent_t start = nullptr, end = nullptr;
  abend_true(cudaEventCreate(&start));
  abend_true(cudaEventCreate(&end));
  for (int i = 0; i < options.warmup; ++i)
    function(args...);
  if (options.sync)
    verify_device_status();

  int calls = std::max(options.repeat, 1);
  abend_true(cudaEventRecord(start));
  for (int i = 0; i < calls; ++i)
    function(args...);
  abend_true(cudaEventRecord(end));

  float milliseconds = 0;
  abend_true(cudaEventSynchronize(end));
  abend_true(cudaEventElapsedTime(&milliseconds, start, end));
  for (cudaEvent_t event : {start, end})
    abend_true(cudaEventDestroy(event));
  return milliseconds / calls;
}

//===----------------------------------------------------------------------===//
// What the compiler puts in place of a __co__ function's body
//===----------------------------------------------------------------------===//

namespace detail {
template <typename T>
constexpr CroqType getType() {
  if constexpr (std::is_same_v<T, bool>)
    return CROQ_BOOL;
  else if constexpr (std::is_integral_v<T>)
    return CroqType(CROQ_S8 + 2 * __builtin_ctz(sizeof(T)) +
                    std::is_unsigned_v<T>);
  else if constexpr (sizeof(T) == 1)
    return std::is_same_v<T, f8_e4m3> ? CROQ_F8_E4M3 : CROQ_F8_E5M2;
  else if constexpr (sizeof(T) == 2)
    return std::is_same_v<T, f16> ? CROQ_F16 : CROQ_BF16;
  else
    return sizeof(T) == 4 ? CROQ_F32 : CROQ_F64;
}

template <typename T>
T toABI(T scalar) {
  return scalar;
}
template <typename T, size_t Rank>
CroqSpan toABI(spanned_view<T, Rank> view) {
  CroqSpan span = {view.data(), getType<T>(), Rank, {}, {}};
  size_t stride = 1;
  for (size_t dim = Rank; dim-- > 0; stride *= view.shape()[dim]) {
    span.shape[dim] = view.shape()[dim];
    span.strides[dim] = stride;
  }
  return span;
}

template <typename... Values>
void callWith(CroqEntry entry, bool waits, void *result, Values... values) {
  void *arguments[] = {&values..., result};
  croqProgramCall(entry, arguments, waits);
}

template <typename T>
struct Returning {
  template <typename... Args>
  static T call(CroqEntry entry, bool waits, const Args &...args) {
    std::conditional_t<std::is_void_v<T>, char, T> result = {};
    callWith(entry, waits, &result, toABI(args)...);
    return static_cast<T>(result);
  }
};
template <typename T, size_t Rank>
struct Returning<spanned_data<T, Rank>> {
  template <typename... Args>
  static spanned_data<T, Rank> call(CroqEntry entry, bool,
                                    const Args &...args) {
    CroqSpan result = {};
    callWith(entry, /*waits=*/true, &result, toABI(args)...);
    mdspan<Rank> shape;
    std::copy_n(result.shape, Rank, &shape[0]);
    return spanned_data<T, Rank>(static_cast<T *>(result.data), shape);
  }
};
} // namespace detail

} // namespace choreo

#endif // CROQ_COMPAT_CHOREO_H
