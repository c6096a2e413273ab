//===- Nest.cpp - A band as sets of integers ------------------------------===//

#include "Nest.h"
#include "mlir/Analysis/FlatLinearValueConstraints.h"
#include "mlir/Analysis/Presburger/Simplex.h"
#include "mlir/IR/IntegerSet.h"

using namespace mlir;
using namespace croq;
using namespace croq::systolic;

Poly Nest::shift(const Poly &poly, ArrayRef<Poly> distance) {
  return prover.substitute(poly, [&](AtomId id) -> std::optional<Poly> {
    for (auto [loop, component] : llvm::zip_equal(loops, distance))
      if (loop.index.getAtom() == id)
        return loop.index - component;
    return std::nullopt;
  });
}

Facts Nest::shift(ArrayRef<Poly> facts, ArrayRef<Poly> distance) {
  return llvm::map_to_vector<4>(
      facts, [&](const Poly &fact) { return shift(fact, distance); });
}

Polys Nest::getDistance() const {
  return llvm::map_to_vector<2>(loops,
                                [](const Loop &loop) { return loop.distance; });
}

Facts Nest::getDomain(const ElementAccess &access) const {
  Facts facts;
  for (const Loop &loop : loops)
    facts.append({loop.index, loop.count - 1 - loop.index});
  llvm::append_range(facts, access.conditions);
  llvm::append_range(facts, access.guards);
  return facts;
}

Facts Nest::getMeeting(const ElementAccess &source, const ElementAccess &sink,
                       ArrayRef<Poly> distance) {
  Facts facts = shift(getDomain(source), distance);
  llvm::append_range(facts, sink.guards);
  for (auto [earlier, later] :
       llvm::zip_equal(source.coordinates, sink.coordinates))
    addEquality(facts, shift(earlier, distance), later);
  return facts;
}

Facts Nest::getCarriedBy(unsigned level) const {
  Facts facts;
  for (const Loop &loop : ArrayRef(loops).take_front(level))
    addEquality(facts, loop.distance, 0);
  if (level < loops.size())
    facts.push_back(loops[level].distance - 1);
  return facts;
}

SmallVector<unsigned, 2> Nest::getAxes() const {
  return llvm::filter_to_vector<2>(
      llvm::seq<unsigned>(loops.size()),
      [&](unsigned loop) { return loops[loop].pes != 0; });
}

SmallVector<int64_t, 2> Nest::getShape() const {
  return llvm::map_to_vector<2>(getAxes(),
                                [&](unsigned loop) { return loops[loop].pes; });
}

Poly Nest::getPosition(const Loop &loop) {
  return loop.index - getTile(loop) * loop.pes;
}

Poly Nest::getTile(const Loop &loop) {
  return loop.isTiled ? prover.floorDiv(loop.index, loop.pes) : 0;
}

Poly Nest::getPE() {
  Poly number;
  for (unsigned axis : getAxes())
    number = number * loops[axis].pes + getPosition(loops[axis]);
  return number;
}

AffineExpr Nest::getExpr(const Poly &poly) {
  MLIRContext *mlirContext = op.getContext();
  AffineExpr sum = getAffineConstantExpr(poly.getConstantTerm(), mlirContext);
  for (const Poly::Term &term : poly.getTerms()) {
    if (term.atoms.empty())
      continue;
    AffineExpr factor;
    if (auto *column = llvm::find(columns, term.atoms);
        column != columns.end()) {
      factor = getAffineDimExpr(column - columns.begin(), mlirContext);
    } else {
      const Atom &atom = prover[term.atoms.front()];
      assert(term.atoms.size() == 1 && atom.rhs.getConstant() > 0 &&
             "the reader has made everything else a column");
      factor = getAffineBinaryOpExpr(atom.kind == Atom::Mod
                                         ? AffineExprKind::Mod
                                         : AffineExprKind::FloorDiv,
                                     getExpr(atom.lhs), getExpr(atom.rhs));
    }
    sum = sum + factor * term.coefficient;
  }
  return sum;
}

/// Of the facts that differ only in their constant, keeps the strongest.
static Facts dropWeaker(ArrayRef<Poly> facts) {
  auto getSlope = [](const Poly &poly) {
    return poly.getTerms().drop_while(
        [](const Poly::Term &term) { return term.atoms.empty(); });
  };
  Facts kept;
  for (const Poly &fact : facts) {
    Poly *parallel = llvm::find_if(kept, [&](const Poly &other) {
      return getSlope(other) == getSlope(fact);
    });
    if (parallel == kept.end())
      kept.push_back(fact);
    else if (fact.getConstantTerm() < parallel->getConstantTerm())
      *parallel = fact;
  }
  return kept;
}

IntegerSet Nest::getSet(ArrayRef<Poly> facts) {
  Facts rows = dropWeaker(join(context, facts));
  SmallVector<AffineExpr> constraints{getExpr(0)};
  SmallVector<bool> isEquality{false};
  for (const Poly &row : rows) {
    // Equalities are much cheaper to eliminate than to search.
    const Poly *opposite = llvm::find(rows, -row);
    if (opposite < &row)
      continue;
    constraints.push_back(getExpr(row));
    isEquality.push_back(opposite != rows.end());
  }
  return IntegerSet::get(columns.size(), 0, constraints, isEquality);
}

bool Nest::admits(ArrayRef<Poly> facts, ArrayRef<Poly> more) {
  Facts all = join(Facts(facts), more);
  if (llvm::any_of(all, [](const Poly &fact) {
        return fact.getConstant().value_or(0) < 0;
      }))
    return false;
  return !FlatLinearValueConstraints(getSet(all)).isIntegerEmpty();
}

Interval Nest::getRange(ArrayRef<Poly> facts, const Poly &component) {
  FlatLinearValueConstraints set(getSet(facts));
  SmallVector<DynamicAPInt> row(set.getNumCols());
  row[cast<AffineDimExpr>(getExpr(component)).getPosition()] = 1;
  auto [low, high] = presburger::Simplex(set).computeIntegerBounds(row);
  Interval range;
  if (low.isBounded() && *low > INT32_MIN)
    range.low = int64_t(std::min(*low, DynamicAPInt(INT32_MAX)));
  if (high.isBounded() && *high < INT32_MAX)
    range.high = int64_t(std::max(*high, DynamicAPInt(INT32_MIN)));
  return range;
}

SmallVector<Facts, 0> Nest::subtract(Facts facts, ArrayRef<Poly> removed) {
  SmallVector<Facts, 0> parts;
  for (const Poly &fact : removed) {
    if (llvm::is_contained(facts, fact) || !admits(facts, {-fact - 1}))
      continue;
    parts.push_back(dropWeaker(join(facts, {-fact - 1})));
    facts.push_back(fact);
  }
  return parts;
}
