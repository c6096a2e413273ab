//===- Polynomial.cpp - Normal form of index arithmetic -------------------===//

#include "croq/Analysis/Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace croq;

Poly::Poly(int64_t constant) { addTerm({}, constant); }

Poly Poly::ofTerm(Monomial atoms, int64_t coefficient) {
  Poly poly;
  llvm::sort(atoms);
  poly.addTerm(atoms, coefficient);
  return poly;
}

void Poly::addTerm(const Monomial &atoms, int64_t coefficient) {
  if (coefficient == 0)
    return;
  Term *term = partition_point(
      terms, [&](const Term &other) { return other.atoms < atoms; });
  if (term == terms.end() || term->atoms != atoms) {
    terms.insert(term, {atoms, coefficient});
    return;
  }
  overflowed |= AddOverflow(term->coefficient, coefficient, term->coefficient);
  if (term->coefficient == 0)
    terms.erase(term);
}

int64_t Poly::getConstantTerm() const {
  return !terms.empty() && terms[0].atoms.empty() ? terms[0].coefficient : 0;
}

std::optional<int64_t> Poly::getConstant() const {
  if (overflowed || (!terms.empty() && !terms.back().atoms.empty()))
    return std::nullopt;
  return getConstantTerm();
}

std::optional<AtomId> Poly::getAtom() const {
  if (terms.size() != 1 || terms[0].atoms.size() != 1 ||
      terms[0].coefficient != 1)
    return std::nullopt;
  return terms[0].atoms[0];
}

bool Poly::precedes(const Poly &other) const {
  return std::ranges::lexicographical_compare(
      terms, other.terms, [](const Term &lhs, const Term &rhs) {
        return lhs.atoms != rhs.atoms ? lhs.atoms < rhs.atoms
                                      : lhs.coefficient < rhs.coefficient;
      });
}

namespace croq {

Poly operator+(const Poly &lhs, const Poly &rhs) {
  Poly sum = lhs;
  sum.overflowed |= rhs.overflowed;
  for (const Poly::Term &term : rhs.terms)
    sum.addTerm(term.atoms, term.coefficient);
  return sum;
}

Poly operator*(const Poly &lhs, const Poly &rhs) {
  Poly result;
  result.overflowed = lhs.overflowed || rhs.overflowed;
  for (const Poly::Term &left : lhs.terms) {
    for (const Poly::Term &right : rhs.terms) {
      Monomial atoms;
      std::ranges::merge(left.atoms, right.atoms, std::back_inserter(atoms));
      int64_t coefficient = 0;
      result.overflowed |=
          MulOverflow(left.coefficient, right.coefficient, coefficient);
      result.addTerm(atoms, coefficient);
    }
  }
  return result;
}

} // namespace croq

Poly croq::product(ArrayRef<Poly> factors) {
  Poly result = 1;
  for (const Poly &factor : factors)
    result *= factor;
  return result;
}

Polys croq::getDenseStrides(ArrayRef<Poly> shape) {
  Polys strides;
  for (size_t dim = 0; dim < shape.size(); ++dim)
    strides.push_back(product(shape.drop_front(dim + 1)));
  return strides;
}

Poly croq::dot(ArrayRef<Poly> lhs, ArrayRef<Poly> rhs) {
  Poly sum;
  for (auto [left, right] : zip_equal(lhs, rhs))
    sum += left * right;
  return sum;
}
