//===- Valuation.cpp - Conditions and indices in one instance -------------===//

#include "Valuation.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Conditions inside more connectives than this stay unknown.
constexpr unsigned kMaxDepth = 6;

Poly Valuation::get(const Poly &poly) {
  return prover.substitute(poly, [&](AtomId id) -> std::optional<Poly> {
    if (prover[id].kind != Atom::Opaque || !prover[id].value)
      return std::nullopt;
    if (const Poly *known = lookup(prover[id].value))
      return *known;
    return oracle ? oracle(prover[id].value) : std::nullopt;
  });
}

Poly Valuation::get(Value value) {
  if (std::optional<int64_t> known = oracle ? oracle(value) : std::nullopt)
    return *known;
  return get(prover.get(value));
}

std::optional<Poly> Valuation::compare(arith::CmpIOp op) {
  if (op.getLhs().getType().isInteger(1))
    return std::nullopt;
  Poly excess = get(op.getLhs()) - get(op.getRhs());
  using enum arith::CmpIPredicate;
  switch (op.getPredicate()) {
  case eq:
    return prover.min(excess, -excess);
  case ne:
    return prover.max(excess, -excess) - 1;
  case slt:
    return -excess - 1;
  case sle:
    return -excess;
  case sgt:
    return excess - 1;
  case sge:
    return excess;
  default:
    return std::nullopt;
  }
}

Poly Valuation::getTruth(Value condition, unsigned depth) {
  if (std::optional<int64_t> known = oracle ? oracle(condition) : std::nullopt)
    return *known - 1;
  Operation *op = depth < kMaxDepth ? condition.getDefiningOp() : nullptr;
  auto operand = [&](unsigned index) {
    return getTruth(op->getOperand(index), depth + 1);
  };
  if (isa_and_nonnull<arith::AndIOp>(op))
    return prover.min(operand(0), operand(1));
  if (isa_and_nonnull<arith::OrIOp>(op))
    return prover.max(operand(0), operand(1));
  if (isa_and_nonnull<arith::XOrIOp>(op) &&
      matchPattern(op->getOperand(1), m_One()))
    return -operand(0) - 1;
  if (auto comparison = dyn_cast_or_null<arith::CmpIOp>(op))
    if (std::optional<Poly> truth = compare(comparison))
      return *truth;
  // The prover reads true as -1.
  return -prover.get(condition) - 1;
}

Poly Valuation::getTruth(Region *region) {
  Poly truth = getTruth(region->getParentOp()->getOperand(0));
  return region->getRegionNumber() == 0 ? truth : -truth - 1;
}

std::optional<bool> Valuation::decide(const Poly &truth) const {
  Interval range = prover.getRange(truth);
  if (range.low < 0 && range.high >= 0)
    return std::nullopt;
  return range.low >= 0;
}

LoopRange::LoopRange(Valuation &values, ForeachOp loop, unsigned dim)
    : bound(values.get(loop.getBounds()[dim])) {
  if (!loop.getStarts().empty())
    start = values.get(loop.getStarts()[dim]);
  if (!loop.getSteps().empty())
    step = values.get(loop.getSteps()[dim]);
}

Poly LoopRange::getTrips(Prover &prover) const {
  return prover.max(prover.ceilDiv(bound - start, prover.max(step, 1)), 0);
}
