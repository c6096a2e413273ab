//===- Fragments.cpp - Matrices spread over a warp ------------------------===//

#include "Fragments.h"

#include <algorithm>
#include <charconv>

namespace croq::sim {

std::optional<MatrixShape> parseShape(std::string_view name) {
  std::array<unsigned, 3> extents{};
  for (unsigned index = 0; index < extents.size(); ++index) {
    if (!name.starts_with("mnk"[index]))
      return std::nullopt;
    const char *end = name.data() + name.size();
    name = {std::from_chars(name.data() + 1, end, extents[index]).ptr, end};
  }
  if (!name.empty())
    return std::nullopt;
  return MatrixShape{extents[0], extents[1], extents[2]};
}

static unsigned getElementsPerRegister(Type type) {
  return std::max(1u, 32 / type.getBits());
}

unsigned getRegisterCount(Type type, unsigned elementCount) {
  return elementCount / warpSize / getElementsPerRegister(type);
}

ElementDecoder::ElementDecoder(Type type)
    : type(type), mask(lowBits(type.getBits())) {
  if (type.isHalf() || type.isFp8())
    table = getDecodeTable(type.kind);
  if (type.kind == Kind::TF32)
    mask &= ~lowBits(13);
}

/// Calls `store(row, column, value)`. The registers go down `rowCount` rows,
/// and then along them.
template <typename T, typename Store>
static void unpack(const Fragment &fragment, Type type, unsigned rowCount,
                   Store store) {
  ElementDecoder decode(type);
  unsigned width = getElementsPerRegister(type), tileRows = rowCount / 8;
  for (unsigned index = 0; index < fragment.size(); ++index)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      for (unsigned element = 0; element < width; ++element) {
        uint64_t bits = fragment[index][lane] >> element * type.getBits();
        store(index % tileRows * 8 + lane / 4,
              (index / tileRows * 4 + lane % 4) * width + element,
              std::is_same_v<T, double> ? fromBits<T>(bits) : decode(bits));
      }
}

template <typename T>
void unpackA(const Fragment &fragment, Type type, MatrixShape shape,
             T *matrix) {
  unpack<T>(fragment, type, shape.m, [&](unsigned m, unsigned k, T value) {
    matrix[m * shape.k + k] = value;
  });
}

template <typename T>
void unpackB(const Fragment &fragment, Type type, MatrixShape shape,
             T *matrix) {
  unpack<T>(fragment, type, shape.n, [&](unsigned n, unsigned k, T value) {
    matrix[k * shape.n + n] = value;
  });
}

template <typename T>
void multiply(const T *a, const T *b, MatrixShape shape, T *product) {
  // Eight vectors of sums stay in the host's registers.
  using Vector [[gnu::vector_size(16), gnu::aligned(sizeof(T))]] = T;
  constexpr unsigned width = sizeof(Vector) / sizeof(T), rows = 8;
  for (size_t m = 0; m < shape.m; m += rows)
    for (size_t n = 0; n < shape.n; n += width) {
      Vector sums[rows] = {};
      for (size_t k = 0; k < shape.k; ++k) {
        Vector right = *reinterpret_cast<const Vector *>(b + k * shape.n + n);
#pragma GCC unroll 8
        for (unsigned row = 0; row < rows; ++row)
          sums[row] += a[(m + row) * shape.k + k] * right;
      }
      for (unsigned row = 0; row < rows; ++row)
        *reinterpret_cast<Vector *>(product + (m + row) * shape.n + n) =
            sums[row];
    }
}

/// Calls `add(bits, shift, term)` for each sum, which starts at bit `shift`.
template <unsigned width, typename T, typename Add>
static void forEachSum(Fragment &sums, MatrixShape shape, const T *product,
                       Add add) {
  for (unsigned element = 0; element < sums.size() * width; ++element) {
    const T *first =
        product + element / 2 % 2 * 8 * shape.n + element / 4 * 8 + element % 2;
    uint64_t *bits = sums[element / width].data();
    for (unsigned row = 0; row < 8; ++row, first += shape.n, bits += 4)
      for (unsigned lane = 0; lane < 4; ++lane)
        add(bits[lane], element % width * 16, first[2 * lane]);
  }
}

template <typename T>
void accumulate(Fragment &sums, Type type, bool saturates, MatrixShape shape,
                const T *product) {
  if (type.kind == Kind::F16)
    forEachSum<2>(sums, shape, product,
                  [](uint64_t &bits, unsigned shift, T term) {
                    double sum = decodeFloat(Kind::F16, bits >> shift) + term;
                    bits = (bits & ~(lowBits(16) << shift)) |
                           encodeFloat(Kind::F16, sum) << shift;
                  });
  else if (type.isFloat())
    forEachSum<1>(sums, shape, product, [](uint64_t &bits, unsigned, T term) {
      bits = toBits(fromBits<T>(bits) + term);
    });
  else
    forEachSum<1>(sums, shape, product, [=](uint64_t &bits, unsigned, T term) {
      int64_t sum = int32_t(bits) + int64_t(term);
      bits = saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
    });
}

template void unpackA(const Fragment &, Type, MatrixShape, float *);
template void unpackA(const Fragment &, Type, MatrixShape, double *);
template void unpackB(const Fragment &, Type, MatrixShape, float *);
template void unpackB(const Fragment &, Type, MatrixShape, double *);
template void multiply(const float *, const float *, MatrixShape, float *);
template void multiply(const double *, const double *, MatrixShape, double *);
template void accumulate(Fragment &, Type, bool, MatrixShape, const float *);
template void accumulate(Fragment &, Type, bool, MatrixShape, const double *);

} // namespace croq::sim
