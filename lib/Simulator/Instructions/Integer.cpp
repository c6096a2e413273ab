//===- Integer.cpp - Integer arithmetic -----------------------------------===//

#include "Lanewise.h"

namespace croq::sim {
namespace {

using U = uint64_t;

/// Applies `fn` to each half of a type such as `s16x2`, or else to the whole.
template <typename Fn>
Action decodeMaybePacked(Decoder &d, Type type, Fn fn) {
  d.require(type.isInteger() && type.getBits() >= 16);
  if (type.count == 1)
    return decodeUniform<2>(d, type, fn);
  return decodeUniform<2>(d, type, [=](U a, U b) {
    return U(uint16_t(fn(a, b))) | fn(a >> 16, b >> 16) << 16;
  });
}

/// The high or low half of a product, or all of it.
class Product {
public:
  Product(Type type, bool isHigh)
      : extend(type), shift(isHigh ? type.getBits() : 0) {}
  U operator()(U a, U b) const {
    using Wide = unsigned __int128;
    return U(Wide(extend.getValue(a)) * Wide(extend.getValue(b)) >> shift);
  }

private:
  Extender extend;
  unsigned shift;
};

/// `add`, `sub` and `mad` that read or write the carry flag.
Action decodeWithCarry(Decoder &d, bool writesCarry) {
  std::string_view name = d.getName();
  bool readsCarry = name.ends_with('c'), subtracts = name.starts_with("sub");
  bool multiplies = name.starts_with("mad");
  bool isHigh = multiplies && d.expectAny({"lo", "hi"}) == "hi";
  Type type = takeIntegerType(d);
  Product product(type, isHigh);
  Operand result = d.destination(d[0], type), a = d.source(d[1], type);
  Operand factor = multiplies ? d.source(d[2], type) : d.constant(1);
  Operand b = d.source(d[2 + multiplies], type);
  return [=](Warp &warp, LaneMask lanes) {
    constexpr Predicate flag{Predicate::Carry};
    LaneMask carryIn = readsCarry ? warp.read(flag) : 0, carryOut = 0;
    U mask = lowBits(type.getBits());
    forEachLane(lanes, [&](unsigned lane) {
      __int128 left =
          product(warp.read(a)[lane], warp.read(factor)[lane]) & mask;
      __int128 right =
          __int128(warp.read(b)[lane] & mask) + hasLane(carryIn, lane);
      __int128 exact = subtracts ? left - right : left + right;
      carryOut |= LaneMask(exact >> type.getBits() != 0) << lane;
      warp.write(result)[lane] = U(exact);
    });
    if (writesCarry)
      warp.write(flag, lanes, carryOut);
  };
}

Action decodeCarryIn(Decoder &d) { return decodeWithCarry(d, d.accept("cc")); }

template <int sign>
Action decodeAdd(Decoder &d) {
  if (d.accept("cc"))
    return decodeWithCarry(d, true);
  Type type = d.takeType();
  if (type == Type{Kind::Signed, 32} && d.accept("sat"))
    return decodeUniform<2>(d, type, [](U a, U b) {
      return U(clampTo(int32_t(a) + sign * int64_t(int32_t(b)), 32, true));
    });
  return decodeMaybePacked(d, type, [](U a, U b) { return a + sign * b; });
}

/// `mul`, or with an addend `mad`.
template <bool hasAddend>
Action decodeMultiply(Decoder &d) {
  if (hasAddend && d.accept("cc"))
    return decodeWithCarry(d, true);
  std::string_view mode = d.expectAny({"lo", "hi", "wide"});
  Type type = takeIntegerType(d), result = type;
  auto finish = [&](auto product) {
    if constexpr (hasAddend)
      return decodeRaw(
          d, [=](U a, U b, U c) { return product(a, b) + c; }, result, type,
          type, result);
    else
      return decodeRaw(d, product, result, type, type);
  };
  if (mode == "lo")
    return finish([](U a, U b) { return a * b; });
  if (mode == "hi")
    return finish(Product(type, true));
  d.require(type.getBits() < 64);
  result.elementBits *= 2;
  return finish(
      [extend = Extender(type)](U a, U b) { return extend(a) * extend(b); });
}

template <bool hasAddend>
Action decodeMultiply24(Decoder &d) {
  unsigned shift = d.expectAny({"lo", "hi"}) == "hi" ? 16 : 0;
  Type type = takeIntegerType(d);
  Extender extend({type.kind, 24});
  Operand result = d.destination(d[0], b32);
  Operand a = d.source(d[1], b32), b = d.source(d[2], b32);
  return mapLanes(
      result,
      [=](U x, U y, U z) { return (extend(x) * extend(y) >> shift) + z; }, a, b,
      hasAddend ? d.source(d[3], b32) : d.constant(0));
}

/// The ISA leaves the result of a division by zero open; here it is all ones.
template <bool isRemainder>
Action decodeDivide(Decoder &d) {
  Type type = takeIntegerType(d);
  return decodeUniform<2>(d, type, [=, extend = Extender(type)](U a, U b) {
    a = extend(a);
    b = extend(b);
    if (b == 0)
      return ~U(0);
    if (!type.isSigned())
      return isRemainder ? a % b : a / b;
    if (int64_t(b) == -1)
      return isRemainder ? 0 : -a;
    return U(isRemainder ? int64_t(a) % int64_t(b) : int64_t(a) / int64_t(b));
  });
}

template <bool isMax>
Action decodeMinMax(Decoder &d) {
  Type type = d.takeType();
  bool clampsAtZero = type.isSigned() && d.accept("relu");
  return decodeMaybePacked(d, type, [=, extend = Extender(type)](U a, U b) {
    U result = (extend.getKey(a) < extend.getKey(b)) == isMax ? b : a;
    return clampsAtZero && int64_t(extend(result)) < 0 ? 0 : result;
  });
}

Action decodeAbs(Decoder &d) {
  Type type = takeIntegerType(d);
  return decodeUniform<1>(d, type, [extend = Extender(type)](U a) {
    return int64_t(extend(a)) < 0 ? -a : a;
  });
}

Action decodeNeg(Decoder &d) {
  return decodeUniform<1>(d, takeIntegerType(d), [](U a) { return -a; });
}

Action decodeSad(Decoder &d) {
  Type type = takeIntegerType(d);
  return decodeUniform<3>(d, type, [extend = Extender(type)](U a, U b, U c) {
    return c + (extend.getKey(a) < extend.getKey(b) ? b - a : a - b);
  });
}

/// `dp4a` and `dp2a`.
template <unsigned termCount>
Action decodeDotProduct(Decoder &d) {
  constexpr uint8_t width = 32 / termCount;
  unsigned skip = termCount == 2 && d.expectAny({"lo", "hi"}) == "hi" ? 16 : 0;
  Extender left({takeIntegerType(d).kind, width});
  Extender right({takeIntegerType(d).kind, 8});
  return decodeUniform<3>(d, b32, [=](U a, U b, U sum) {
    for (unsigned term = 0; term < termCount; ++term)
      sum += left(a >> term * width) * right(b >> (skip + term * 8));
    return sum;
  });
}

} // namespace

void addIntegerInstructions(InstructionTable &table) {
  table.insert({{"add", decodeAdd<1>},
                {"sub", decodeAdd<-1>},
                {"addc", decodeCarryIn},
                {"subc", decodeCarryIn},
                {"madc", decodeCarryIn},
                {"mul", decodeMultiply<false>},
                {"mad", decodeMultiply<true>},
                {"mul24", decodeMultiply24<false>},
                {"mad24", decodeMultiply24<true>},
                {"div", decodeDivide<false>},
                {"rem", decodeDivide<true>},
                {"min", decodeMinMax<false>},
                {"max", decodeMinMax<true>},
                {"abs", decodeAbs},
                {"neg", decodeNeg},
                {"sad", decodeSad},
                {"dp4a", decodeDotProduct<4>},
                {"dp2a", decodeDotProduct<2>}});
}

} // namespace croq::sim
