//===- Fragments.h - Matrices spread over a warp ----------------*- C++ -*-===//
//
// In every fragment of `mma` and `wgmma`, a lane holds a few neighbouring
// columns of row `lane / 4` in each of a series of tiles with 8 rows.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_SIMULATOR_FRAGMENTS_H
#define CROQ_LIB_SIMULATOR_FRAGMENTS_H

#include "Floats.h"
#include "Support.h"

#include <vector>

namespace croq::sim {

/// The registers of one operand.
using Fragment = std::vector<Lanes>;

/// What one warp multiplies: m is at most 16.
struct MatrixShape {
  unsigned m, n, k;
};

/// Reads the name of a shape, such as "m16n8k16".
std::optional<MatrixShape> parseShape(std::string_view name);

/// How many registers of a lane hold `elementCount` elements of a warp.
unsigned getRegisterCount(Type type, unsigned elementCount);

/// The values of an operand type of at most 32 bits. All fit a float exactly.
class ElementDecoder {
public:
  explicit ElementDecoder(Type type);
  float operator()(uint64_t bits) const {
    if (table)
      return table[bits & mask];
    return type.isFloat()    ? fromBits<float>(bits & mask)
           : type.isSigned() ? float(signExtend(bits, type.getBits()))
                             : float(bits & mask);
  }

private:
  Type type;
  uint64_t mask;
  const float *table = nullptr;
};

/// Writes A, m by k, or B, k by n, in row-major order. T is double for f64 and
/// otherwise float, in which the sums of 8-bit products are exact too.
template <typename T>
void unpackA(const Fragment &fragment, Type type, MatrixShape shape, T *matrix);
template <typename T>
void unpackB(const Fragment &fragment, Type type, MatrixShape shape, T *matrix);

template <typename T>
void multiply(const T *a, const T *b, MatrixShape shape, T *product);

/// Adds the row-major `product` to the fragment `sums`.
template <typename T>
void accumulate(Fragment &sums, Type type, bool saturates, MatrixShape shape,
                const T *product);

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_FRAGMENTS_H
