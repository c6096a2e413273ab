//===- Convert.cpp - Conversion of values and addresses -------------------===//

#include "../Block.h"
#include "Lanewise.h"

#include <algorithm>
#include <cmath>

namespace croq::sim {
namespace {

using U = uint64_t;

/// Rounds to an integer as `.rni`, `.rzi`, `.rmi` or `.rpi` says.
using IntegerRounding = double (*)(double);

IntegerRounding acceptIntegerRounding(Decoder &d) {
  if (d.accept("rni"))
    return [](double x) { return std::nearbyint(x); };
  if (d.accept("rzi"))
    return [](double x) { return std::trunc(x); };
  if (d.accept("rmi"))
    return [](double x) { return std::floor(x); };
  if (d.accept("rpi"))
    return [](double x) { return std::ceil(x); };
  return nullptr;
}

Action decodeIntegerToInteger(Decoder &d, Type to, Type from) {
  Extender source(from), result(to);
  if (!d.accept("sat"))
    return decodeRaw(d, [=](U a) { return result(source(a)); }, to, from);
  auto convert = [=](U a) {
    return U(clampTo(source.getValue(a), to.getBits(), to.isSigned()));
  };
  return decodeRaw(d, convert, to, from);
}

Action decodeIntegerToFloat(Decoder &d, Type to, Type from) {
  std::optional<Rounding> rounding = d.acceptRounding();
  d.require(rounding && to.count == 1);
  d.accept("ftz");
  auto convert = [=, saturates = d.accept("sat"),
                  source = Extender(from)](U a) {
    __int128 value = source.getValue(a);
    if (saturates)
      value = value > 0;
    return encodeInteger(to.kind, value < 0, U(value < 0 ? -value : value),
                         *rounding);
  };
  return decodeRaw(d, convert, to, from);
}

Action decodeFloatToInteger(Decoder &d, Type to, Type from) {
  IntegerRounding round = acceptIntegerRounding(d);
  d.require(round && from.count == 1);
  d.accept("sat");
  auto convert = [=, flushes = d.accept("ftz")](U a) -> U {
    double value = decodeFloat(from.kind, a);
    if (std::isnan(value))
      return from.kind == Kind::F64 || to.getBits() == 64
                 ? Extender(to)(U(1) << (to.getBits() - 1))
                 : 0;
    value = round(flushes ? flushSubnormal(from.kind, value) : value);
    return U(clampTo(__int128(std::clamp(value, -0x1p65, 0x1p65)), to.getBits(),
                     to.isSigned()));
  };
  return decodeRaw(d, convert, to, from);
}

/// Converts one element between floating-point formats.
struct FloatConversion {
  FloatConversion(Decoder &d, Type to, Type from)
      : to(to.kind), from(from.kind), toInteger(acceptIntegerRounding(d)),
        flushes(d.accept("ftz")), saturates(d.accept("sat")),
        staysFinite(d.accept("satfinite")), clampsAtZero(d.accept("relu")) {
    std::optional<Rounding> given =
        d.accept("rna") ? Rounding::NearestAway : d.acceptRounding();
    d.require(given || to.elementBits >= from.elementBits);
    d.require(staysFinite || !to.isFp8());
    rounding = given.value_or(Rounding::NearestEven);
  }

  U operator()(U bits) const {
    double value = decodeFloat(from, bits);
    if (flushes && from == Kind::F32)
      value = flushSubnormal(from, value);
    if (toInteger)
      value = toInteger(value);
    if (saturates)
      value = saturateToUnit(value);
    if (clampsAtZero && value <= 0)
      value = 0;
    U result = encodeFloat(to, value, rounding, staysFinite);
    if (flushes && to == Kind::F32)
      result = encodeFloat(to, flushSubnormal(to, decodeFloat(to, result)));
    return result;
  }

  Kind to, from;
  IntegerRounding toInteger;
  bool flushes, saturates, staysFinite, clampsAtZero;
  Rounding rounding = Rounding::NearestEven;
};

Action decodeFloatToFloat(Decoder &d, Type to, Type from) {
  d.require(to.count >= from.count);
  FloatConversion convert(d, to, from);
  if (to.count == 1)
    return decodeRaw(d, convert, to, from);
  auto pack = [=](U high, U low) {
    return convert(high) << to.elementBits | convert(low);
  };
  if (from.count == 1)
    return decodeRaw(d, pack, to, from, from);
  return decodeRaw(
      d, [=](U a) { return pack(a >> from.elementBits, a); }, to, from);
}

Action decodeConvert(Decoder &d) {
  Type to = d.takeType(), from = d.takeType();
  for (Type type : {to, from})
    d.require(type.isFloat() || (type.isInteger() && type.count == 1));
  if (from.isFloat())
    return to.isFloat() ? decodeFloatToFloat(d, to, from)
                        : decodeFloatToInteger(d, to, from);
  return to.isFloat() ? decodeIntegerToFloat(d, to, from)
                      : decodeIntegerToInteger(d, to, from);
}

Action decodeConvertAddress(Decoder &d) {
  bool fromGeneric = d.accept("to");
  std::optional<Space> space = d.acceptSpace();
  d.require(space.has_value());
  d.expect("u64");
  U window = getWindow(*space);
  if (fromGeneric)
    return decodeUniform<1>(d, b64, [=](U a) { return a - window; });
  U mask = lowBits(space == Space::Global ? 64 : 32);
  return decodeUniform<1>(d, b64, [=](U a) { return (a & mask) + window; });
}

Action decodeIsSpace(Decoder &d) {
  bool reachesCluster = d.accept("shared::cluster");
  std::optional<Space> space = reachesCluster ? Space::Shared : d.acceptSpace();
  d.require(space.has_value());
  Predicate result = d.predicateDestination(d[0]);
  Operand address = d.source(d[1], b64);
  return [=](Warp &warp, LaneMask lanes) {
    LaneMask holds = 0;
    forEachLane(lanes, [&](unsigned lane) {
      uint64_t value = warp.read(address)[lane];
      unsigned rank = warp.getBlock().getRank();
      bool isOutOfReach = space == Space::Shared && !reachesCluster &&
                          getMappedRank(uint32_t(value)).value_or(rank) != rank;
      holds |= LaneMask(getSpaceOf(value) == space && !isOutOfReach) << lane;
    });
    warp.write(result, lanes, holds);
  };
}

} // namespace

void addConvertInstructions(InstructionTable &table) {
  table.insert({{"cvt", decodeConvert},
                {"cvta", decodeConvertAddress},
                {"isspacep", decodeIsSpace}});
}

} // namespace croq::sim
