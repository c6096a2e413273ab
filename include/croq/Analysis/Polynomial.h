//===- Polynomial.h - Normal form of index arithmetic -----------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_POLYNOMIAL_H
#define CROQ_ANALYSIS_POLYNOMIAL_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace croq {

/// Names an unknown integer; see `Symbols`.
using AtomId = unsigned;

/// A product of atoms, sorted. The empty one is 1.
using Monomial = llvm::SmallVector<AtomId, 2>;

/// A sum of monomials with integer coefficients. Equal polynomials have equal
/// terms, so `(a + b) * c - a * c` is `b * c`.
class Poly {
public:
  struct Term {
    Monomial atoms;
    int64_t coefficient;
    bool operator==(const Term &) const = default;
  };

  Poly(int64_t constant = 0); // NOLINT(google-explicit-constructor)
  static Poly ofTerm(Monomial atoms, int64_t coefficient = 1);

  /// Sorted by monomial, with no zero coefficient.
  llvm::ArrayRef<Term> getTerms() const { return terms; }
  std::optional<int64_t> getConstant() const;
  int64_t getConstantTerm() const;
  /// The atom that this is, if it is just one.
  std::optional<AtomId> getAtom() const;

  /// Whether a coefficient wrapped around. Nothing is proved of such a value.
  bool hasOverflowed() const { return overflowed; }

  friend Poly operator+(const Poly &lhs, const Poly &rhs);
  friend Poly operator*(const Poly &lhs, const Poly &rhs);
  friend Poly operator-(const Poly &value) { return value * -1; }
  friend Poly operator-(const Poly &lhs, const Poly &rhs) { return lhs + -rhs; }
  Poly &operator+=(const Poly &other) { return *this = *this + other; }
  Poly &operator*=(const Poly &other) { return *this = *this * other; }

  bool operator==(const Poly &) const = default;
  /// An arbitrary order, for use as a key.
  bool precedes(const Poly &other) const;

private:
  void addTerm(const Monomial &atoms, int64_t coefficient);

  llvm::SmallVector<Term, 2> terms;
  bool overflowed = false;
};

using Polys = llvm::SmallVector<Poly, 2>;

Poly product(llvm::ArrayRef<Poly> factors);

/// The strides of a dense row-major array.
Polys getDenseStrides(llvm::ArrayRef<Poly> shape);

Poly dot(llvm::ArrayRef<Poly> lhs, llvm::ArrayRef<Poly> rhs);

} // namespace croq

#endif // CROQ_ANALYSIS_POLYNOMIAL_H
