//===- Prover.cpp - Deciding systems of inequalities ----------------------===//

#include "croq/Analysis/Prover.h"

#include "mlir/Analysis/Presburger/IntegerRelation.h"
#include "mlir/Analysis/Presburger/Simplex.h"

using namespace mlir;
using namespace croq;

// Dropping constraints can lose a proof but never makes a wrong one.
constexpr size_t kMaxVariables = 48;
constexpr size_t kMaxIntegerVariables = 28;
constexpr size_t kMaxCaseSplits = 3;
constexpr size_t kMaxRoundings = 24;

/// Whether rounding one coordinate after another leads to an integer point.
/// Most sets that have one yield it so, long before the exact search would.
static bool roundsToIntegers(presburger::Simplex &simplex) {
  for (size_t step = 0; step < kMaxRoundings; ++step) {
    SmallVector<presburger::Fraction, 8> point = *simplex.getRationalSample();
    auto *fraction =
        llvm::find_if(point, [](const presburger::Fraction &value) {
          return value.num % value.den != 0;
        });
    if (fraction == point.end())
      return true;
    auto tryBound = [&](int64_t sign) {
      SmallVector<llvm::DynamicAPInt> row(point.size() + 1);
      row[fraction - point.begin()] = sign;
      row.back() = sign > 0 ? -presburger::ceil(*fraction)
                            : presburger::floor(*fraction);
      unsigned snapshot = simplex.getSnapshot();
      simplex.addInequality(row);
      if (!simplex.isEmpty())
        return true;
      simplex.rollback(snapshot);
      return false;
    };
    if (!tryBound(1) && !tryBound(-1))
      return false;
  }
  return false;
}

namespace {
/// Linear constraints, with one variable for each monomial.
class LinearSystem {
public:
  explicit LinearSystem(Symbols &symbols) : symbols(symbols) {}

  /// Adds `poly >= 0`, and what defines its atoms.
  void add(const Poly &poly) {
    if (poly.hasOverflowed() || columns.size() > kMaxVariables ||
        llvm::is_contained(rows, poly))
      return;
    rows.push_back(poly);
    for (const Poly::Term &term : poly.getTerms())
      if (!term.atoms.empty() &&
          columns.try_emplace(term.atoms, columns.size()).second)
        define(term.atoms);
  }

  /// Adds the facts that share an atom with the system, until none is left.
  void addRelated(ArrayRef<Poly> context) {
    SmallVector<const Poly *> left(llvm::make_pointer_range(context));
    for (size_t before = 0; before != left.size();) {
      before = left.size();
      llvm::erase_if(left, [&](const Poly *fact) {
        if (!fact->getConstant() && !symbols.hasLeaf(*fact, [&](AtomId id) {
              return columns.contains({id});
            }))
          return false;
        add(*fact);
        return true;
      });
    }
  }

  bool isEmpty(bool overIntegers) const {
    presburger::IntegerPolyhedron set(
        presburger::PresburgerSpace::getSetSpace(columns.size()));
    for (const Poly &row : rows) {
      // Equalities are much cheaper to eliminate than to search.
      Poly negated = -row;
      if (!llvm::is_contained(rows, negated))
        set.addInequality(getCoefficients(row));
      else if (row.precedes(negated))
        set.addEquality(getCoefficients(row));
    }
    return isEmpty(set, overIntegers, 0);
  }

private:
  SmallVector<int64_t> getCoefficients(const Poly &poly) const {
    SmallVector<int64_t> coefficients(columns.size() + 1);
    for (const Poly::Term &term : poly.getTerms())
      coefficients[term.atoms.empty() ? columns.size()
                                      : columns.at(term.atoms)] =
          term.coefficient;
    return coefficients;
  }

  bool isEmpty(const presburger::IntegerPolyhedron &set, bool overIntegers,
               size_t numSplits) const {
    if (set.isEmptyByGCDTest())
      return true;
    presburger::Simplex simplex(set);
    if (simplex.isEmpty())
      return true;
    if (numSplits == std::min(choices.size(), kMaxCaseSplits))
      return overIntegers && columns.size() <= kMaxIntegerVariables &&
             !roundsToIntegers(simplex) && set.isIntegerEmpty();
    return llvm::all_of(choices[numSplits], [&](const Poly &zero) {
      if (!llvm::is_contained(rows, zero))
        return false;
      presburger::IntegerPolyhedron branch = set;
      branch.addEquality(getCoefficients(zero));
      return isEmpty(branch, overIntegers, numSplits + 1);
    });
  }

  void define(const Monomial &atoms) {
    if (atoms.size() == 1)
      return defineAtom(atoms[0]);
    // A factor's bounds hold when multiplied by the other, non-negative ones.
    for (size_t i = 0; i < atoms.size(); ++i) {
      Monomial others = atoms;
      others.erase(others.begin() + i);
      Poly rest = Poly::ofTerm(others);
      if (columns.try_emplace({atoms[i]}, columns.size()).second)
        defineAtom(atoms[i]);
      if (symbols.getRange(rest).low >= 0)
        for (const Poly &bound : getBounds(atoms[i]))
          add(bound * rest);
    }
  }

  Facts getBounds(AtomId id) const {
    const Atom &atom = symbols[id];
    Poly self = Poly::ofTerm({id});
    Facts bounds;
    if (atom.lower)
      bounds.push_back(self - *atom.lower);
    if (atom.upper)
      bounds.push_back(*atom.upper - self);
    if (atom.kind == Atom::Mod)
      bounds.push_back(atom.rhs - 1 - self);
    if (atom.range.low > INT32_MIN)
      bounds.push_back(self - atom.range.low);
    if (atom.range.high < INT32_MAX - 1)
      bounds.push_back(atom.range.high - self);
    return bounds;
  }

  void defineAtom(AtomId id) {
    for (const Poly &bound : getBounds(id))
      add(bound);
    const Atom &atom = symbols[id];
    Poly self = Poly::ofTerm({id});
    if (atom.kind == Atom::FloorDiv) {
      add(atom.lhs - self * atom.rhs);
      add(self * atom.rhs + atom.rhs - 1 - atom.lhs);
    } else if (atom.kind == Atom::Mod) {
      Poly zero =
          atom.lhs - symbols.floorDiv(atom.lhs, atom.rhs) * atom.rhs - self;
      add(zero);
      add(-zero);
    } else if (!atom.isLeaf()) {
      int64_t sign = atom.kind == Atom::Max ? 1 : -1;
      std::array<Poly, 2> slack = {(self - atom.lhs) * sign,
                                   (self - atom.rhs) * sign};
      choices.push_back(slack);
      add(slack[0]);
      add(slack[1]);
    }
  }

  Symbols &symbols;
  std::map<Monomial, size_t> columns;
  SmallVector<Poly, 0> rows;
  /// Pairs of rows of which one is zero.
  SmallVector<std::array<Poly, 2>, 0> choices;
};
} // namespace

bool Prover::isEmpty(ArrayRef<Poly> core, ArrayRef<Poly> context,
                     bool overIntegers) {
  for (const Poly &fact : llvm::concat<const Poly>(core, context))
    if (getRange(fact).high < 0)
      return true;
  LinearSystem system(*this);
  for (const Poly &fact : core)
    system.add(fact);
  system.addRelated(context);
  return system.isEmpty(overIntegers);
}

bool Prover::proves(const Poly &goal, ArrayRef<Poly> facts) {
  return getRange(goal).low >= 0 ||
         isEmpty({-goal - 1}, facts, /*overIntegers=*/false);
}

bool Prover::provesEqual(const Poly &lhs, const Poly &rhs,
                         ArrayRef<Poly> facts) {
  return proves(lhs - rhs, facts) && proves(rhs - lhs, facts);
}

bool Prover::provesEmpty(ArrayRef<Poly> facts) {
  return isEmpty(facts, {}, /*overIntegers=*/true);
}

std::optional<Polys> Prover::findMinimum(Poly poly, ArrayRef<Poly> indices,
                                         ArrayRef<Poly> facts) {
  Polys minimum(indices);
  for (const Poly &index : llvm::reverse(indices)) {
    std::optional<AtomId> id = index.getAtom();
    if (!id || !(*this)[*id].lower || !(*this)[*id].upper)
      continue;
    Poly slope = substitute(poly, index, index + 1) - poly;
    if (dependsOn(slope, index))
      return std::nullopt;
    bool rises = proves(slope, facts);
    if (!rises && !proves(-slope, facts))
      return std::nullopt;
    Poly best = rises ? *(*this)[*id].lower : *(*this)[*id].upper;
    poly = substitute(poly, index, best);
    for (Poly &value : minimum)
      value = substitute(value, index, best);
  }
  return minimum;
}

std::optional<Poly> Prover::getLowerBound(const Poly &poly,
                                          ArrayRef<Poly> indices,
                                          ArrayRef<Poly> facts) {
  auto isIndex = [&](AtomId id) {
    return llvm::is_contained(indices, Poly::ofTerm({id}));
  };
  // Quotients and remainders of the indices count with their whole range.
  Poly linear = poly;
  for (const Poly::Term &term : poly.getTerms()) {
    Poly part = Poly::ofTerm(term.atoms, term.coefficient);
    if (llvm::none_of(term.atoms, [&](AtomId id) {
          return !(*this)[id].isLeaf() && hasLeaf(Poly::ofTerm({id}), isIndex);
        }))
      continue;
    if (getRange(part).low == INT64_MIN)
      return std::nullopt;
    linear += getRange(part).low - part;
  }
  std::optional<Polys> minimum = findMinimum(linear, indices, facts);
  if (!minimum)
    return std::nullopt;
  for (auto [index, value] : llvm::zip(indices, *minimum))
    linear = substitute(linear, index, value);
  return linear;
}
