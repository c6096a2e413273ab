//===- Floats.cpp - Floating-point formats and rounding -------------------===//

#include "Floats.h"

#include "Support.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace croq::sim {
namespace {

struct Format {
  unsigned exponentBits;
  unsigned fractionBits;
  unsigned paddingBits = 0; ///< Unused bits below the fraction.
  bool hasInfinity = true;

  int getMinExponent() const { return 2 - (1 << (exponentBits - 1)); }
  uint64_t getSignBit() const {
    return uint64_t(1) << (exponentBits + fractionBits);
  }
  uint64_t getNaN() const { return getSignBit() - 1; }
  /// The pattern after the largest finite one.
  uint64_t getOverflow() const {
    return hasInfinity ? lowBits(exponentBits) << fractionBits : getNaN();
  }
};

Format getFormat(Kind kind) {
  switch (kind) {
  case Kind::F32:
    return {8, 23};
  case Kind::TF32:
    return {8, 10, 13};
  case Kind::F16:
    return {5, 10};
  case Kind::BF16:
    return {8, 7};
  case Kind::E4M3:
    return {4, 3, 0, false};
  case Kind::E5M2:
    return {5, 2};
  default:
    return {11, 52};
  }
}

bool roundsInward(Rounding rounding, bool negative) {
  return rounding == Rounding::Zero ||
         rounding == (negative ? Rounding::Up : Rounding::Down);
}

uint64_t shiftAndRound(uint64_t value, unsigned shift, bool negative,
                       Rounding rounding) {
  using Wide = unsigned __int128;
  shift = std::min(shift, 100u);
  auto kept = uint64_t(Wide(value) >> shift);
  Wide rest = value - (Wide(kept) << shift), half = Wide(1) << (shift - 1);
  if (rounding == Rounding::NearestEven)
    return kept + (rest + (kept & 1) > half);
  if (rounding == Rounding::NearestAway)
    return kept + (rest >= half);
  return kept + (rest != 0 && !roundsInward(rounding, negative));
}

/// Encodes significand * 2^exponent, without the padding.
uint64_t encodeFinite(Format format, bool negative, uint64_t significand,
                      int exponent, Rounding rounding, bool saturate) {
  uint64_t sign = negative ? format.getSignBit() : 0;
  if (significand == 0)
    return sign;
  int leading = std::max(exponent + int(std::bit_width(significand)) - 1,
                         format.getMinExponent());
  int shift = leading - int(format.fractionBits) - exponent;
  uint64_t rounded = shift > 0
                         ? shiftAndRound(significand, shift, negative, rounding)
                         : significand << -shift;
  // The leading one, and any carry out of it, add to the exponent field.
  uint64_t bits =
      (uint64_t(leading - format.getMinExponent()) << format.fractionBits) +
      rounded;
  if (bits >= format.getOverflow())
    bits =
        format.getOverflow() - (saturate || roundsInward(rounding, negative));
  return sign | bits;
}

float decodeNarrow(Format format, uint64_t bits) {
  uint64_t magnitude = bits & (format.getSignBit() - 1);
  int field = int(magnitude >> format.fractionBits);
  uint64_t significand = (magnitude & lowBits(format.fractionBits)) |
                         uint64_t(field != 0) << format.fractionBits;
  float value = std::numeric_limits<float>::quiet_NaN();
  if (magnitude < format.getOverflow())
    value = std::ldexp(float(significand), std::max(field, 1) - 1 +
                                               format.getMinExponent() -
                                               int(format.fractionBits));
  else if (format.hasInfinity && magnitude == format.getOverflow())
    value = std::numeric_limits<float>::infinity();
  return bits & format.getSignBit() ? -value : value;
}

template <Kind kind>
const float *getTable() {
  static const std::vector<float> table = [] {
    Format format = getFormat(kind);
    std::vector<float> values(2 * format.getSignBit());
    for (uint64_t bits = 0; bits < values.size(); ++bits)
      values[bits] = decodeNarrow(format, bits);
    return values;
  }();
  return table.data();
}

} // namespace

const float *getDecodeTable(Kind kind) {
  switch (kind) {
  case Kind::F16:
    return getTable<Kind::F16>();
  case Kind::BF16:
    return getTable<Kind::BF16>();
  case Kind::E4M3:
    return getTable<Kind::E4M3>();
  default:
    return getTable<Kind::E5M2>();
  }
}

double decodeFloat(Kind kind, uint64_t bits) {
  switch (kind) {
  case Kind::F64:
    return fromBits<double>(bits);
  case Kind::F32:
    return fromBits<float>(bits);
  case Kind::TF32:
    return fromBits<float>(bits & ~lowBits(getFormat(kind).paddingBits));
  case Kind::F16:
  case Kind::BF16:
    return getDecodeTable(kind)[uint16_t(bits)];
  default:
    return getDecodeTable(kind)[uint8_t(bits)];
  }
}

uint64_t encodeFloat(Kind kind, double value, Rounding rounding,
                     bool saturate) {
  Format format = getFormat(kind);
  bool negative = std::signbit(value);
  uint64_t bits = 0;
  if (std::isnan(value)) {
    bits = format.getNaN();
  } else if (std::isinf(value)) {
    bits = (negative ? format.getSignBit() : 0) |
           (format.getOverflow() - saturate);
  } else {
    int field = int(toBits(value) >> 52 & 0x7ff);
    uint64_t significand = (toBits(value) & lowBits(52)) | uint64_t(field != 0)
                                                               << 52;
    bits = encodeFinite(format, negative, significand,
                        std::max(field, 1) - 1075, rounding, saturate);
  }
  return bits << format.paddingBits;
}

uint64_t encodeInteger(Kind kind, bool negative, uint64_t magnitude,
                       Rounding rounding) {
  Format format = getFormat(kind);
  return encodeFinite(format, negative, magnitude, 0, rounding, false)
         << format.paddingBits;
}

double flushSubnormal(Kind kind, double value) {
  auto smallestNormal =
      fromBits<double>(uint64_t(getFormat(kind).getMinExponent() + 1023) << 52);
  return std::fabs(value) < smallestNormal ? std::copysign(0.0, value) : value;
}

} // namespace croq::sim
