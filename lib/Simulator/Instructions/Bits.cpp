//===- Bits.cpp - Moves, logic, shifts and bit fields ---------------------===//

#include "Lanewise.h"

#include <algorithm>

namespace croq::sim {
namespace {

using U = uint64_t;
using syntax::Expression;

/// A bitwise function of registers or predicates.
template <size_t arity, typename Fn>
Action decodeLogic(Decoder &d) {
  if (!d.accept("pred"))
    return decodeUniform<arity>(d, takeIntegerType(d), Fn());
  Predicate result = d.predicateDestination(d[0]);
  Predicate a = d.predicate(d[1]), b = d.predicate(d[arity]);
  return [=](Warp &warp, LaneMask lanes) {
    if constexpr (arity == 1)
      warp.write(result, lanes, Fn()(warp.read(a)));
    else
      warp.write(result, lanes, Fn()(warp.read(a), warp.read(b)));
    (void)b;
  };
}

Type getPartType(Decoder &d, Type whole, const Expression &vector) {
  size_t count = vector.elements.size();
  if ((count != 1 && count != 2 && count != 4) || whole.getBytes() < count)
    d.reject("needs a vector of 2 or 4 operands");
  return {Kind::Bits, uint8_t(whole.getBits() / count)};
}

Action decodePack(Decoder &d, Type type) {
  Type part = getPartType(d, type, d[1]);
  Operand whole = d.destination(d[0], type);
  auto parts = d.sources(d[1], d[1].elements.size(), part);
  return [=](Warp &warp, LaneMask lanes) {
    unsigned bits = part.getBits();
    forEachLane(lanes, [&](unsigned lane) {
      U value = 0;
      for (size_t index = 0; index < parts.size(); ++index)
        value |= (warp.read(parts[index])[lane] & lowBits(bits))
                 << index * bits;
      warp.write(whole)[lane] = value;
    });
  };
}

Action decodeUnpack(Decoder &d, Type type) {
  Type part = getPartType(d, type, d[0]);
  auto parts = d.destinations(d[0], d[0].elements.size(), part);
  Operand whole = d.source(d[1], type);
  return [=](Warp &warp, LaneMask lanes) {
    forEachLane(lanes, [&](unsigned lane) {
      U value = warp.read(whole)[lane];
      for (size_t index = 0; index < parts.size(); ++index)
        warp.write(parts[index])[lane] = value >> index * part.getBits();
    });
  };
}

Action decodeMove(Decoder &d) {
  if (d.peekType().kind == Kind::Pred)
    return decodeLogic<1, std::identity>(d);
  Type type = d.takeType();
  bool packs = d[1].form == Expression::Vector;
  if (packs || d[0].form == Expression::Vector) {
    d.getInstruction().isRepack = true;
    return packs ? decodePack(d, type) : decodeUnpack(d, type);
  }
  Operand result = d.destination(d[0], type);
  std::string_view name = d[1].name;
  if (name == "%clock" || name == "%clock64" || name == "%globaltimer")
    return [=](Warp &warp, LaneMask lanes) {
      forEachLane(lanes, [&](unsigned lane) {
        warp.write(result)[lane] = warp.getClock();
      });
    };
  Operand source = d.source(d[1], type);
  d.getInstruction().isCopy = !source.isConstant && result.slot != 0;
  return [=](Warp &warp, LaneMask lanes) {
    const Lanes &from = warp.read(source);
    Lanes &to = warp.write(result);
    if (lanes == allLanes)
      to = from;
    else
      forEachLane(lanes, [&](unsigned lane) { to[lane] = from[lane]; });
  };
}

Action decodeCnot(Decoder &d) {
  Type type = takeIntegerType(d);
  return decodeUniform<1>(
      d, type, [extend = Extender(type)](U a) { return U(extend(a) == 0); });
}

Action decodeLop3(Decoder &d) {
  d.expect("b32");
  return decodeUniform<4>(d, b32, [](U a, U b, U c, U table) {
    U result = 0;
    for (unsigned row = 0; row < 8; ++row)
      if (table >> row & 1)
        result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
  });
}

Action decodeShl(Decoder &d) {
  Type type = takeIntegerType(d);
  auto shift = [](U a, uint32_t count) { return count < 64 ? a << count : 0; };
  return decodeRaw(d, shift, type, type, b32);
}

Action decodeShr(Decoder &d) {
  Type type = takeIntegerType(d);
  auto logical = [mask = lowBits(type.getBits())](U a, uint32_t count) {
    return count < 64 ? (a & mask) >> count : 0;
  };
  auto arithmetic = [extend = Extender(type)](U a, uint32_t count) {
    return U(int64_t(extend(a)) >> std::min(count, 63u));
  };
  return type.isSigned() ? decodeRaw(d, arithmetic, type, type, b32)
                         : decodeRaw(d, logical, type, type, b32);
}

/// Limits a bit count to 32, as `.clamp` or `.wrap` says.
auto takeCountLimiter(Decoder &d) {
  return [clamps = d.expectAny({"clamp", "wrap"}) == "clamp"](uint32_t count) {
    return clamps ? std::min(count, 32u) : count % 32;
  };
}

Action decodeFunnelShift(Decoder &d) {
  bool isLeft = d.expectAny({"l", "r"}) == "l";
  auto limit = takeCountLimiter(d);
  d.expect("b32");
  return decodeUniform<3>(d, b32, [=](uint32_t low, U high, U count) {
    return (high << 32 | low) >> (isLeft ? 32 - limit(count) : limit(count));
  });
}

Action decodeBitMask(Decoder &d) {
  auto limit = takeCountLimiter(d);
  d.expect("b32");
  return decodeUniform<2>(d, b32, [=](U start, U width) {
    return lowBits(limit(width)) << limit(start);
  });
}

Action decodeExtend(Decoder &d) {
  auto limit = takeCountLimiter(d);
  Kind kind = takeIntegerType(d).kind;
  return decodeUniform<2>(d, b32, [=](U a, U width) {
    return limit(width) ? Extender({kind, uint8_t(limit(width))})(a) : 0;
  });
}

Action decodeExtractField(Decoder &d) {
  Type type = takeIntegerType(d);
  auto extract = [=](U a, uint8_t start, uint8_t length) -> U {
    __int128 value =
        Extender(type).getValue(a) >> std::min<unsigned>(start, 64);
    auto width = std::min<uint8_t>(length, 64);
    return width ? Extender({type.kind, width})(U(value)) : 0;
  };
  return decodeRaw(d, extract, type, type, b32, b32);
}

Action decodeInsertField(Decoder &d) {
  Type type = takeIntegerType(d);
  auto insert = [](U field, U base, uint8_t start, uint8_t length) {
    if (start >= 64)
      return base;
    U mask = lowBits(length) << start;
    return (base & ~mask) | (field << start & mask);
  };
  return decodeRaw(d, insert, type, type, type, b32, b32);
}

Action decodePermute(Decoder &d) {
  // The selectors that each mode stands for, by the low two bits of `c`.
  using Selectors = std::array<uint16_t, 4>;
  constexpr std::pair<std::string_view, Selectors> modes[] = {
      {"f4e", {0x3210, 0x4321, 0x5432, 0x6543}},
      {"b4e", {0x5670, 0x6701, 0x7012, 0x0123}},
      {"rc8", {0x0000, 0x1111, 0x2222, 0x3333}},
      {"ecl", {0x3210, 0x3211, 0x3222, 0x3333}},
      {"ecr", {0x0000, 0x1110, 0x2210, 0x3210}},
      {"rc16", {0x1010, 0x3232, 0x1010, 0x3232}}};
  d.expect("b32");
  std::optional<Selectors> mode;
  for (const auto &[name, selectors] : modes)
    if (!mode && d.accept(name))
      mode = selectors;
  return decodeUniform<3>(d, b32, [=](uint32_t a, U b, U c) {
    U bytes = b << 32 | a, selectors = mode ? (*mode)[c & 3] : c, result = 0;
    for (unsigned index = 0; index < 4; ++index, selectors >>= 4) {
      auto byte = int8_t(bytes >> (selectors & 7) * 8);
      result |= U(uint8_t(selectors & 8 ? byte >> 7 : byte)) << index * 8;
    }
    return result;
  });
}

Action decodePopCount(Decoder &d) {
  Type type = takeIntegerType(d);
  auto count = [mask = lowBits(type.getBits())](U a) {
    return U(std::popcount(a & mask));
  };
  return decodeRaw(d, count, b32, type);
}

Action decodeLeadingZeros(Decoder &d) {
  Type type = takeIntegerType(d);
  auto count = [bits = type.getBits()](U a) {
    return U(bits - std::bit_width(a & lowBits(bits)));
  };
  return decodeRaw(d, count, b32, type);
}

Action decodeFindBit(Decoder &d) {
  bool givesShift = d.accept("shiftamt");
  Type type = takeIntegerType(d);
  auto find = [=](U a) {
    __int128 value = Extender(type).getValue(a);
    U width = std::bit_width(U(value < 0 ? ~value : value));
    return givesShift && width != 0 ? type.getBits() - width : width - 1;
  };
  return decodeRaw(d, find, b32, type);
}

Action decodeReverse(Decoder &d) {
  Type type = takeIntegerType(d);
  return decodeUniform<1>(d, type, [bits = type.getBits()](U a) {
    U result = 0;
    for (unsigned bit = 0; bit < bits; ++bit)
      result = result << 1 | (a >> bit & 1);
    return result;
  });
}

} // namespace

void addBitInstructions(InstructionTable &table) {
  table.insert({{"mov", decodeMove},
                {"and", decodeLogic<2, std::bit_and<>>},
                {"or", decodeLogic<2, std::bit_or<>>},
                {"xor", decodeLogic<2, std::bit_xor<>>},
                {"not", decodeLogic<1, std::bit_not<>>},
                {"cnot", decodeCnot},
                {"lop3", decodeLop3},
                {"shl", decodeShl},
                {"shr", decodeShr},
                {"shf", decodeFunnelShift},
                {"bmsk", decodeBitMask},
                {"szext", decodeExtend},
                {"bfe", decodeExtractField},
                {"bfi", decodeInsertField},
                {"prmt", decodePermute},
                {"popc", decodePopCount},
                {"clz", decodeLeadingZeros},
                {"bfind", decodeFindBit},
                {"brev", decodeReverse}});
}

} // namespace croq::sim
