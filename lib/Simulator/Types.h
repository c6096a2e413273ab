//===- Types.h - PTX's types and state spaces -------------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_TYPES_H
#define CROQ_LIB_SIMULATOR_TYPES_H

#include <cstdint>
#include <optional>
#include <string_view>

namespace croq::sim {

enum class Space : uint8_t { Generic, Shared, Local, Param, Const, Global };

std::optional<Space> parseSpace(std::string_view name);
std::string_view getName(Space space);

/// The generic address of offset 0 of a space. No host pointer has these bits.
constexpr unsigned windowShift = 60;
constexpr uint64_t getWindow(Space space) {
  return space == Space::Global ? 0 : uint64_t(space) << windowShift;
}
constexpr Space getSpaceOf(uint64_t generic) {
  uint64_t window = generic >> windowShift;
  return window == 0 || window > uint64_t(Space::Const) ? Space::Global
                                                        : Space(window);
}

/// The floating-point kinds come last.
enum class Kind : uint8_t {
  Pred,
  Bits,
  Unsigned,
  Signed,
  F64,
  F32,
  TF32,
  F16,
  BF16,
  E4M3,
  E5M2
};

struct Type {
  Kind kind;
  uint8_t elementBits;
  uint8_t count = 1; ///< 2 for a packed type such as f16x2.

  unsigned getBits() const { return elementBits * count; }
  unsigned getBytes() const { return getBits() / 8; }
  bool isFloat() const { return kind >= Kind::F64; }
  bool isInteger() const { return !isFloat() && kind != Kind::Pred; }
  bool isSigned() const { return kind == Kind::Signed; }
  bool isHalf() const { return kind == Kind::F16 || kind == Kind::BF16; }
  bool isFp8() const { return kind == Kind::E4M3 || kind == Kind::E5M2; }
  bool operator==(const Type &) const = default;
};

constexpr Type b16{Kind::Bits, 16}, b32{Kind::Bits, 32}, b64{Kind::Bits, 64};

std::optional<Type> parseType(std::string_view name);

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_TYPES_H
