//===- Compare.cpp - Comparison and selection -----------------------------===//

#include "Lanewise.h"

#include <cmath>

namespace croq::sim {
namespace {

using U = uint64_t;

enum Outcome : unsigned { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

/// The outcomes for which the instruction's comparison holds.
unsigned takeCondition(Decoder &d) {
  constexpr std::pair<std::string_view, unsigned> conditions[] = {
      {"eq", Equal},
      {"ne", Less | Greater},
      {"lt", Less},
      {"le", Less | Equal},
      {"gt", Greater},
      {"ge", Greater | Equal},
      {"lo", Less},
      {"ls", Less | Equal},
      {"hi", Greater},
      {"hs", Greater | Equal},
      {"equ", Unordered | Equal},
      {"neu", Unordered | Less | Greater},
      {"ltu", Unordered | Less},
      {"leu", Unordered | Less | Equal},
      {"gtu", Unordered | Greater},
      {"geu", Unordered | Greater | Equal},
      {"num", Less | Equal | Greater},
      {"nan", Unordered}};
  for (const auto &[name, outcomes] : conditions)
    if (d.accept(name))
      return outcomes;
  d.unknown();
}

/// What `set` and `setp` share: `a CmpOp b`, and then `BoolOp c`.
class Comparison {
public:
  Comparison(Decoder &d, Type type)
      : type(type), condition(takeCondition(d)), flushes(d.accept("ftz")),
        a(d.source(d[1], type)), b(d.source(d[2], type)) {
    d.require(type.getBits() >= 16);
    std::string_view name = d.acceptAny({"and", "or", "xor"});
    if (!name.empty()) {
      combiner = name[0];
      c = d.predicate(d[3]);
    }
  }

  /// Compares one element of each lane.
  LaneMask compare(const Warp &warp, unsigned element) const {
    if (type.isInteger())
      return compareBy(warp, [extend = Extender(type)](U bits) {
        return extend.getKey(bits);
      });
    if (type.kind == Kind::F32 && !flushes)
      return compareBy(warp, [](U bits) { return fromBits<float>(bits); });
    return compareBy(warp, [&](U bits) {
      double value = decodeFloat(type.kind, bits >> element * 16);
      return flushes ? flushSubnormal(type.kind, value) : value;
    });
  }

  LaneMask combine(const Warp &warp, LaneMask holds) const {
    LaneMask other = warp.read(c);
    return combiner == 'a'   ? holds & other
           : combiner == 'o' ? holds | other
                             : holds ^ other;
  }

private:
  template <typename Decode>
  LaneMask compareBy(const Warp &warp, Decode decode) const {
    const Lanes &left = warp.read(a), &right = warp.read(b);
    LaneMask less = 0, equal = 0, greater = 0;
    for (unsigned lane = warpSize; lane-- != 0;) {
      auto x = decode(left[lane]), y = decode(right[lane]);
      less = 2 * less + (x < y);
      equal = 2 * equal + (x == y);
      greater = 2 * greater + (x > y);
    }
    auto when = [&](Outcome outcome, LaneMask lanes) {
      return condition & outcome ? lanes : 0;
    };
    return when(Less, less) | when(Equal, equal) | when(Greater, greater) |
           when(Unordered, ~(less | equal | greater));
  }

  Type type;
  unsigned condition;
  bool flushes;
  Operand a, b;
  char combiner = 'a';
  Predicate c = Predicate::constant(true);
};

Action decodeSetp(Decoder &d) {
  Type type = d.takeType();
  auto [first, second] = Decoder::split(d[0]);
  Predicate p = d.predicateDestination(first);
  Predicate q = d.predicateDestination(second);
  return [=, comparison = Comparison(d, type)](Warp &warp, LaneMask lanes) {
    LaneMask holds = comparison.compare(warp, 0);
    LaneMask other = comparison.combine(
        warp, type.count == 2 ? comparison.compare(warp, 1) : ~holds);
    warp.write(p, lanes, comparison.combine(warp, holds));
    warp.write(q, lanes, other);
  };
}

Action decodeSet(Decoder &d) {
  Type resultType = d.takeType(), type = d.takeType();
  Operand result = d.destination(d[0], resultType);
  U truth = resultType.isFloat() ? encodeFloat(resultType.kind, 1)
                                 : lowBits(resultType.getBits() / type.count);
  return [=, comparison = Comparison(d, type)](Warp &warp, LaneMask lanes) {
    std::array<LaneMask, 2> holds{};
    for (unsigned element = 0; element < type.count; ++element)
      holds[element] =
          comparison.combine(warp, comparison.compare(warp, element));
    forEachLane(lanes, [&](unsigned lane) {
      warp.write(result)[lane] = truth * hasLane(holds[0], lane) |
                                 truth * hasLane(holds[1], lane) << 16;
    });
  };
}

Action decodeSelp(Decoder &d) {
  Type type = d.takeType();
  Operand result = d.destination(d[0], type);
  Operand a = d.source(d[1], type), b = d.source(d[2], type);
  Predicate condition = d.predicate(d[3]);
  return [=](Warp &warp, LaneMask lanes) {
    const Lanes *choices[] = {&warp.read(b), &warp.read(a)};
    Lanes &out = warp.write(result);
    LaneMask holds = warp.read(condition);
    forEachLane(lanes, [&](unsigned lane) {
      out[lane] = (*choices[hasLane(holds, lane)])[lane];
    });
  };
}

Action decodeSlct(Decoder &d) {
  Type type = d.takeType(), selector = d.takeType();
  bool flushes = d.accept("ftz");
  auto select = [=](U a, U b, U c) {
    double value = selector.isFloat() ? fromBits<float>(c) : int32_t(c);
    return (flushes ? flushSubnormal(Kind::F32, value) : value) >= 0 ? a : b;
  };
  return decodeRaw(d, select, type, type, type, selector);
}

Action decodeTestp(Decoder &d) {
  std::string_view property = d.expectAny(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  Type type = d.takeType();
  d.require(type.isFloat());
  Predicate result = d.predicateDestination(d[0]);
  Operand a = d.source(d[1], type);
  auto test = [=](double value) {
    if (property == "finite")
      return std::isfinite(value);
    if (property == "infinite")
      return std::isinf(value);
    if (property.ends_with("number"))
      return std::isnan(value) == (property == "notanumber");
    // The ISA counts zeros as normal.
    return std::isfinite(value) && (flushSubnormal(type.kind, value) ==
                                    value) == (property == "normal");
  };
  return [=](Warp &warp, LaneMask lanes) {
    LaneMask holds = 0;
    forEachLane(lanes, [&](unsigned lane) {
      holds |= LaneMask(test(decodeFloat(type.kind, warp.read(a)[lane])))
               << lane;
    });
    warp.write(result, lanes, holds);
  };
}

} // namespace

void addCompareInstructions(InstructionTable &table) {
  table.insert({{"setp", decodeSetp},
                {"set", decodeSet},
                {"selp", decodeSelp},
                {"slct", decodeSlct},
                {"testp", decodeTestp}});
}

} // namespace croq::sim
