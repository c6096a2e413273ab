//===- Floats.h - Floating-point formats and rounding -----------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_FLOATS_H
#define CROQ_LIB_SIMULATOR_FLOATS_H

#include "Types.h"

namespace croq::sim {

enum class Rounding : uint8_t { NearestEven, Zero, Down, Up, NearestAway };

/// Exact. Bits above the format's width are ignored.
double decodeFloat(Kind kind, uint64_t bits);

/// The value of each bit pattern of a format of 8 or 16 bits.
const float *getDecodeTable(Kind kind);

/// Rounds once. With `saturate`, what would be infinite becomes the largest
/// finite value. NaN becomes the canonical NaN.
uint64_t encodeFloat(Kind kind, double value,
                     Rounding rounding = Rounding::NearestEven,
                     bool saturate = false);

uint64_t encodeInteger(Kind kind, bool negative, uint64_t magnitude,
                       Rounding rounding);

/// Replaces a value that is subnormal in `kind` with a zero of its sign.
double flushSubnormal(Kind kind, double value);

/// Clamps to [0, 1], and NaN to 0.
template <typename T>
T saturateToUnit(T value) {
  return value > 0 ? (value < 1 ? value : T(1)) : T(0);
}

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_FLOATS_H
