//===- Symbols.cpp - The atoms of index arithmetic ------------------------===//

#include "croq/Analysis/Symbols.h"

#include <numeric>

using namespace mlir;
using namespace croq;

//===----------------------------------------------------------------------===//
// Ranges and divisors
//===----------------------------------------------------------------------===//

static int64_t saturate(__int128 value) {
  return static_cast<int64_t>(
      std::clamp<__int128>(value, INT64_MIN, INT64_MAX));
}

static bool isInfinite(int64_t value) {
  return value == INT64_MIN || value == INT64_MAX;
}

static Interval operator+(Interval lhs, Interval rhs) {
  auto add = [](int64_t a, int64_t b, int64_t infinity) {
    return a == infinity || b == infinity ? infinity
                                          : saturate(__int128{a} + b);
  };
  return {add(lhs.low, rhs.low, INT64_MIN), add(lhs.high, rhs.high, INT64_MAX)};
}

static Interval operator*(Interval lhs, Interval rhs) {
  auto multiply = [](int64_t a, int64_t b) {
    if (a != 0 && b != 0 && (isInfinite(a) || isInfinite(b)))
      return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
    return saturate(__int128{a} * b);
  };
  auto [low, high] =
      std::minmax({multiply(lhs.low, rhs.low), multiply(lhs.low, rhs.high),
                   multiply(lhs.high, rhs.low), multiply(lhs.high, rhs.high)});
  return {low, high};
}

static Interval divideRange(Interval lhs, Interval rhs) {
  int64_t least = std::max<int64_t>(rhs.low, 1);
  int64_t most = std::max(rhs.high, least);
  auto divide = [](int64_t value, int64_t by) {
    return isInfinite(value) ? value : llvm::divideFloorSigned(value, by);
  };
  return {divide(lhs.low, lhs.low < 0 ? least : most),
          divide(lhs.high, lhs.high < 0 ? most : least)};
}

Interval Symbols::getRange(const Poly &poly) const {
  if (poly.hasOverflowed())
    return {};
  Interval sum{0, 0};
  for (const Poly::Term &term : poly.getTerms()) {
    Interval range{term.coefficient, term.coefficient};
    for (AtomId id : term.atoms)
      range = range * atoms[id].range;
    sum = sum + range;
  }
  return sum;
}

int64_t Symbols::getDivisor(const Poly &poly) const {
  if (poly.hasOverflowed())
    return 1;
  // x % m differs from x by a multiple of m, so x - x % m is one.
  for (const Poly::Term &term : poly.getTerms()) {
    if (term.atoms.size() != 1 || term.coefficient != -1)
      continue;
    const Atom &atom = atoms[term.atoms[0]];
    if (atom.kind == Atom::Mod && atom.rhs.getConstant())
      return std::lcm(
          getTermDivisor(poly),
          std::gcd(*atom.rhs.getConstant(),
                   getTermDivisor(poly + Poly::ofTerm(term.atoms) - atom.lhs)));
  }
  return getTermDivisor(poly);
}

int64_t Symbols::getTermDivisor(const Poly &poly) const {
  int64_t common = 0;
  for (const Poly::Term &term : poly.getTerms()) {
    int64_t divisor = term.coefficient == INT64_MIN ? 1 : term.coefficient;
    for (AtomId id : term.atoms)
      if (std::abs(divisor) < INT32_MAX && atoms[id].divisor < INT32_MAX)
        divisor *= atoms[id].divisor;
    common = std::gcd(common, divisor);
  }
  return common;
}

//===----------------------------------------------------------------------===//
// Making atoms
//===----------------------------------------------------------------------===//

Poly Symbols::addLeaf(Atom atom) {
  if (atom.lower)
    atom.range.low = std::max(atom.range.low, getRange(*atom.lower).low);
  if (atom.upper)
    atom.range.high = std::min(atom.range.high, getRange(*atom.upper).high);
  // An index of an empty loop has no value; any range will do.
  atom.range.high = std::max(atom.range.high, atom.range.low);
  atoms.push_back(std::move(atom));
  return Poly::ofTerm({static_cast<AtomId>(atoms.size() - 1)});
}

Poly Symbols::addIndex(const Poly &count, Value value) {
  if (count == 1)
    return 0;
  return addLeaf({.value = value, .lower = 0, .upper = count - 1});
}

bool Symbols::Key::operator<(const Key &other) const {
  if (kind != other.kind)
    return kind < other.kind;
  return lhs != other.lhs ? lhs.precedes(other.lhs) : rhs.precedes(other.rhs);
}

Poly Symbols::getCompound(Atom::Kind kind, const Poly &lhs, const Poly &rhs) {
  auto [entry, isNew] = compounds.try_emplace({kind, lhs, rhs}, atoms.size());
  if (!isNew)
    return Poly::ofTerm({entry->second});

  Atom atom{.kind = kind, .lhs = lhs, .rhs = rhs};
  Interval left = getRange(lhs), right = getRange(rhs);
  if (kind == Atom::FloorDiv)
    atom.range = divideRange(left, right);
  else if (kind == Atom::Mod)
    atom.range = {0, std::max<int64_t>(getRange(rhs - 1).high, 0)};
  else if (kind == Atom::Min)
    atom.range = {std::min(left.low, right.low),
                  std::min(left.high, right.high)};
  else
    atom.range = {std::max(left.low, right.low),
                  std::max(left.high, right.high)};
  if (kind != Atom::FloorDiv)
    atom.divisor =
        std::max<int64_t>(std::gcd(getDivisor(lhs), getDivisor(rhs)), 1);
  atoms.push_back(std::move(atom));
  return Poly::ofTerm({entry->second});
}

/// Writes `poly` as `multiple * divisor + rest`, for a divisor of one term.
static std::pair<Poly, Poly> takeMultiples(const Poly &poly,
                                           const Poly::Term &divisor) {
  Poly multiple;
  for (const Poly::Term &term : poly.getTerms()) {
    Monomial others;
    std::ranges::set_difference(term.atoms, divisor.atoms,
                                std::back_inserter(others));
    if (others.size() + divisor.atoms.size() != term.atoms.size())
      continue;
    if (term.atoms.empty() || term.coefficient % divisor.coefficient == 0)
      multiple +=
          Poly::ofTerm(others, llvm::divideFloorSigned(term.coefficient,
                                                       divisor.coefficient));
  }
  return {multiple,
          poly - multiple * Poly::ofTerm(divisor.atoms, divisor.coefficient)};
}

std::pair<Poly, Poly> Symbols::divideRest(const Poly &rest, int64_t divisor) {
  Interval range = getRange(rest);
  Interval quotient = divideRange(range, {divisor, divisor});
  if (quotient.low == quotient.high && !isInfinite(quotient.low))
    return {quotient.low, rest - Poly(quotient.low) * divisor};

  // Digits below a common factor cannot carry: (8x + e) / 64 is x / 8.
  for (const Poly::Term &term : rest.getTerms()) {
    int64_t factor = std::gcd(divisor, term.coefficient % divisor);
    if (factor == 1 || factor == divisor)
      continue;
    auto [high, low] = takeMultiples(rest, {{}, factor});
    if (!getRange(low).isWithin(0, factor - 1))
      continue;
    auto [highQuotient, highRest] = divide(high, divisor / factor);
    return {highQuotient, highRest * factor + low};
  }
  Poly remainder =
      isMultipleOf(rest, divisor) ? 0 : getCompound(Atom::Mod, rest, divisor);
  return {getCompound(Atom::FloorDiv, rest, divisor), remainder};
}

std::pair<Poly, Poly> Symbols::divide(const Poly &lhs, const Poly &rhs) {
  Poly multiple, rest = lhs;
  ArrayRef<Poly::Term> divisor = rhs.getTerms();
  if (divisor.size() == 1 && divisor[0].coefficient > 0 &&
      !lhs.hasOverflowed()) {
    std::tie(multiple, rest) = takeMultiples(lhs, divisor[0]);
    if (rest == 0)
      return {multiple, 0};
    if (std::optional<int64_t> constant = rhs.getConstant()) {
      auto [quotient, remainder] = divideRest(rest, *constant);
      return {multiple + quotient, remainder};
    }
    // A negative rest would turn an unsigned division into a signed one.
    if (getRange(rest).low < 0)
      std::tie(multiple, rest) = std::pair(Poly(), lhs);
  }
  std::optional<AtomId> index = rest.getAtom();
  if (rest == 0 ||
      (index && atoms[*index].range.low >= 0 && atoms[*index].upper == rhs - 1))
    return {multiple, rest};
  return {multiple + getCompound(Atom::FloorDiv, rest, rhs),
          getCompound(Atom::Mod, rest, rhs)};
}

Poly Symbols::floorDiv(const Poly &lhs, const Poly &rhs) {
  return divide(lhs, rhs).first;
}

Poly Symbols::mod(const Poly &lhs, const Poly &rhs) {
  return divide(lhs, rhs).second;
}

Poly Symbols::ceilDiv(const Poly &lhs, const Poly &rhs) {
  return rhs.getConstant() ? floorDiv(lhs + rhs - 1, rhs)
                           : floorDiv(lhs - 1, rhs) + 1;
}

Poly Symbols::min(const Poly &lhs, const Poly &rhs) {
  Interval difference = getRange(lhs - rhs);
  if (difference.high <= 0)
    return lhs;
  return difference.low >= 0 ? rhs : getCompound(Atom::Min, lhs, rhs);
}

Poly Symbols::max(const Poly &lhs, const Poly &rhs) {
  Interval difference = getRange(lhs - rhs);
  if (difference.low >= 0)
    return lhs;
  return difference.high <= 0 ? rhs : getCompound(Atom::Max, lhs, rhs);
}

Polys Symbols::delinearize(Poly position, ArrayRef<Poly> shape) {
  Polys coordinates(shape.size());
  // Leading extents of 1 leave nothing to divide off.
  size_t first = 0;
  while (first < shape.size() && shape[first] == 1)
    ++first;
  for (size_t dim = shape.size(); dim > first + 1; --dim)
    if (shape[dim - 1] != 0)
      std::tie(position, coordinates[dim - 1]) =
          divide(position, shape[dim - 1]);
  if (first < shape.size())
    coordinates[first] = position;
  return coordinates;
}

//===----------------------------------------------------------------------===//
// Substitution
//===----------------------------------------------------------------------===//

bool Symbols::hasLeaf(const Poly &poly, function_ref<bool(AtomId)> test) const {
  llvm::SmallDenseSet<AtomId, 16> seen;
  SmallVector<const Poly *> worklist{&poly};
  while (!worklist.empty()) {
    for (const Poly::Term &term : worklist.pop_back_val()->getTerms()) {
      for (AtomId id : term.atoms) {
        if (!seen.insert(id).second)
          continue;
        if (!atoms[id].isLeaf())
          worklist.append({&atoms[id].lhs, &atoms[id].rhs});
        else if (test(id))
          return true;
      }
    }
  }
  return false;
}

Poly Symbols::substitute(const Poly &poly,
                         function_ref<std::optional<Poly>(AtomId)> replace) {
  llvm::SmallDenseMap<AtomId, Poly> done;
  auto rewrite = [&](auto &self, const Poly &from) -> Poly {
    auto rewriteAtom = [&](AtomId id) -> Poly {
      const Atom &atom = atoms[id];
      if (atom.isLeaf())
        return replace(id).value_or(Poly::ofTerm({id}));
      Poly lhs = self(self, atom.lhs), rhs = self(self, atom.rhs);
      if (atom.kind == Atom::Min || atom.kind == Atom::Max)
        return atom.kind == Atom::Min ? min(lhs, rhs) : max(lhs, rhs);
      return atom.kind == Atom::Mod ? mod(lhs, rhs) : floorDiv(lhs, rhs);
    };
    // Multiplying by zero keeps only the overflow flag.
    Poly result = from * 0;
    for (const Poly::Term &term : from.getTerms()) {
      Poly value = term.coefficient;
      for (AtomId id : term.atoms) {
        if (!done.contains(id)) {
          Poly rewritten = rewriteAtom(id);
          done[id] = rewritten;
        }
        value *= done[id];
      }
      result += value;
    }
    return result;
  };
  return rewrite(rewrite, poly);
}

Poly Symbols::substitute(const Poly &poly, const Poly &leaf,
                         const Poly &value) {
  return substitute(poly, [&](AtomId id) {
    return id == leaf.getAtom() ? std::optional(value) : std::nullopt;
  });
}

Poly Renamer::operator()(const Poly &poly) {
  return symbols.substitute(poly, [&](AtomId id) -> std::optional<Poly> {
    if (!varies(symbols[id]))
      return std::nullopt;
    if (auto known = copies.find(id); known != copies.end())
      return known->second;
    Atom copy = symbols[id];
    for (std::optional<Poly> *bound : {&copy.lower, &copy.upper})
      if (*bound)
        *bound = (*this)(**bound);
    return copies[id] = symbols.addLeaf(copy);
  });
}

Polys Renamer::operator()(ArrayRef<Poly> polys) {
  return llvm::map_to_vector<2>(
      polys, [&](const Poly &poly) { return (*this)(poly); });
}
