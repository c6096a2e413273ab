//===- ProverTest.cpp - The prover against enumeration --------------------===//
//
// Builds random expressions over a few small ranges, and checks each claim
// about them (value, range, divisor, proof, lower bound) at every point.
//
//===----------------------------------------------------------------------===//

#include "croq/Analysis/Prover.h"
#include "llvm/Support/raw_ostream.h"

#include <random>

using namespace llvm;
using namespace croq;

constexpr int kRounds = 1500;

namespace {
/// An expression, and its value at each point, computed without the prover.
struct Sample {
  Poly poly;
  SmallVector<int64_t, 0> values;
};

class Round {
public:
  explicit Round(unsigned seed) : random(seed) {
    for (int i = 0; i < 3; ++i) {
      int64_t low = pick(-2, 1), high = low + pick(1, 6);
      variables.push_back(prover.addLeaf({.lower = low, .upper = high}));
      SmallVector<SmallVector<int64_t, 3>, 0> extended;
      for (const auto &point : points)
        for (int64_t value = low; value <= high; ++value)
          extended.emplace_back(point).push_back(value);
      points = std::move(extended);
    }
  }

  /// The claim that is wrong, or null.
  const char *run(int &proofs) {
    Sample goal = build(3), fact = build(2);
    Interval range = prover.getRange(goal.poly);
    int64_t divisor = prover.getDivisor(goal.poly);
    std::optional<Poly> bound = prover.getLowerBound(goal.poly, variables, {});
    int64_t least = INT64_MAX;
    for (auto [point, value, assumed] : zip(points, goal.values, fact.values)) {
      if (evaluate(goal.poly, point) != value)
        return "value";
      if (value < range.low || value > range.high)
        return "range";
      if (divisor == 0 ? value != 0 : value % divisor != 0)
        return "divisor";
      if (bound && evaluate(*bound, point) > value)
        return "lower bound";
      if (assumed >= 0)
        least = std::min(least, value);
    }
    if (least == INT64_MAX)
      return nullptr;
    proofs += prover.proves(goal.poly - least, fact.poly);
    if (prover.proves(goal.poly - least - 1, fact.poly))
      return "proof";
    return prover.provesEmpty({fact.poly, least - goal.poly}) ? "emptiness"
                                                              : nullptr;
  }

private:
  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }

  std::optional<int64_t> evaluate(const Poly &poly, ArrayRef<int64_t> point) {
    return prover
        .substitute(poly,
                    [&](AtomId id) { return std::optional<Poly>(point[id]); })
        .getConstant();
  }

  static Sample combine(Poly poly, const Sample &lhs, const Sample &rhs,
                        function_ref<int64_t(int64_t, int64_t)> apply) {
    Sample result{std::move(poly), {}};
    for (auto [left, right] : zip(lhs.values, rhs.values))
      result.values.push_back(apply(left, right));
    return result;
  }

  Sample constant(int64_t value) {
    return {value, SmallVector<int64_t, 0>(points.size(), value)};
  }

  Sample maximum(const Sample &lhs, const Sample &rhs) {
    return combine(prover.max(lhs.poly, rhs.poly), lhs, rhs,
                   [](int64_t a, int64_t b) { return std::max(a, b); });
  }

  Sample build(int depth) {
    if (depth == 0) {
      int64_t which = pick(0, 3);
      if (which == 3)
        return constant(pick(-9, 9));
      return {variables[which],
              map_to_vector<0>(
                  points, [&](const auto &point) { return point[which]; })};
    }
    Sample lhs = build(depth - 1), rhs = build(depth - 1),
           factor = constant(pick(1, 12));
    Sample divisor = pick(0, 3) == 0 ? maximum(rhs, constant(1)) : factor;
    switch (pick(0, 8)) {
    case 0:
      return combine(lhs.poly - rhs.poly, lhs, rhs, std::minus());
    case 1:
      return combine(lhs.poly * rhs.poly, lhs, rhs, std::multiplies());
    case 2:
      return combine(prover.floorDiv(lhs.poly, divisor.poly), lhs, divisor,
                     divideFloorSigned<int64_t, int64_t>);
    case 3:
      return combine(prover.ceilDiv(lhs.poly, divisor.poly), lhs, divisor,
                     divideCeilSigned<int64_t, int64_t>);
    case 4:
      return combine(prover.mod(lhs.poly, divisor.poly), lhs, divisor,
                     [](int64_t a, int64_t b) { return mod(a, b); });
    case 5:
      return combine(prover.min(lhs.poly, rhs.poly), lhs, rhs,
                     [](int64_t a, int64_t b) { return std::min(a, b); });
    case 6:
      return maximum(lhs, rhs);
    default:
      lhs = combine(lhs.poly * factor.poly, lhs, factor, std::multiplies());
      return combine(lhs.poly + rhs.poly, lhs, rhs, std::plus());
    }
  }

  std::mt19937 random;
  Prover prover;
  Polys variables;
  SmallVector<SmallVector<int64_t, 3>, 0> points{{}};
};
} // namespace

int main() {
  int proofs = 0;
  for (int seed = 0; seed < kRounds; ++seed) {
    if (const char *claim = Round(seed).run(proofs)) {
      errs() << "seed " << seed << ": wrong " << claim << "\n";
      return 1;
    }
  }
  // A prover that proves nothing would pass the rest.
  outs() << proofs << " of " << kRounds << " tight bounds proved\n";
  return proofs < kRounds / 3;
}
