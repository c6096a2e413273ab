//===- Symbols.h - The atoms of index arithmetic ----------------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_SYMBOLS_H
#define CROQ_ANALYSIS_SYMBOLS_H

#include "croq/Analysis/Polynomial.h"
#include "mlir/IR/Value.h"

#include <deque>
#include <map>

namespace croq {

/// A closed range. The limits of `int64_t` stand for the infinities.
struct Interval {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  bool isWithin(int64_t first, int64_t last) const {
    return low >= first && high <= last;
  }
};

/// An integer that polynomials do not look into.
struct Atom {
  enum Kind : uint8_t {
    Opaque,   ///< `value` itself; a mere variable if that is null.
    Extent,   ///< Dimension `dim` of the span `value`.
    Stride,   ///< Likewise.
    Offset,   ///< The `tileflow.offset` of the span `value`.
    ThreadId, ///< Within the block.
    FloorDiv, ///< Of `lhs` by `rhs`, which is positive.
    Mod,      ///< Likewise.
    Min,
    Max
  };

  bool isLeaf() const { return kind < FloorDiv; }

  Kind kind = Opaque;
  mlir::Value value = {};
  unsigned dim = 0;
  Poly lhs = {}, rhs = {};
  /// Inclusive bounds of a leaf, in other atoms.
  std::optional<Poly> lower = {}, upper = {};
  Interval range = {};
  /// Divides every value of the atom.
  int64_t divisor = 1;
};

/// Owns atoms, and does the arithmetic that polynomials are not closed under.
class Symbols {
public:
  const Atom &operator[](AtomId id) const { return atoms[id]; }

  /// A new leaf. Its range is narrowed to what its bounds imply.
  Poly addLeaf(Atom atom);
  /// A new variable from 0 to `count - 1`, which `value` holds if it is given.
  Poly addIndex(const Poly &count, mlir::Value value = {});

  Poly floorDiv(const Poly &lhs, const Poly &rhs);
  Poly ceilDiv(const Poly &lhs, const Poly &rhs);
  Poly mod(const Poly &lhs, const Poly &rhs);
  Poly min(const Poly &lhs, const Poly &rhs);
  Poly max(const Poly &lhs, const Poly &rhs);

  /// The row-major coordinates of a position that is within `shape`.
  Polys delinearize(Poly position, llvm::ArrayRef<Poly> shape);

  Interval getRange(const Poly &poly) const;
  /// A number that divides every value of `poly`; 0 for the zero polynomial.
  int64_t getDivisor(const Poly &poly) const;
  bool isMultipleOf(const Poly &poly, int64_t factor) const {
    return getDivisor(poly) % factor == 0;
  }

  /// Whether `poly` mentions, at any depth, a leaf that passes `test`.
  bool hasLeaf(const Poly &poly, llvm::function_ref<bool(AtomId)> test) const;
  bool dependsOn(const Poly &poly, const Poly &leaf) const {
    return hasLeaf(poly, [&](AtomId id) { return id == leaf.getAtom(); });
  }

  /// Replaces the leaves for which `replace` gives a value.
  Poly substitute(const Poly &poly,
                  llvm::function_ref<std::optional<Poly>(AtomId)> replace);
  Poly substitute(const Poly &poly, const Poly &leaf, const Poly &value);

private:
  struct Key {
    Atom::Kind kind;
    Poly lhs, rhs;
    bool operator<(const Key &other) const;
  };

  int64_t getTermDivisor(const Poly &poly) const;
  Poly getCompound(Atom::Kind kind, const Poly &lhs, const Poly &rhs);
  /// The quotient and the remainder.
  std::pair<Poly, Poly> divide(const Poly &lhs, const Poly &rhs);
  std::pair<Poly, Poly> divideRest(const Poly &rest, int64_t divisor);

  std::deque<Atom> atoms;
  std::map<Key, AtomId> compounds;
};

/// Makes a second instance of expressions: another iteration of a loop, or the
/// same statement in another thread.
class Renamer {
public:
  Renamer(Symbols &symbols, std::function<bool(const Atom &)> varies)
      : symbols(symbols), varies(std::move(varies)) {}

  Poly operator()(const Poly &poly);
  Polys operator()(llvm::ArrayRef<Poly> polys);

private:
  Symbols &symbols;
  std::function<bool(const Atom &)> varies;
  llvm::DenseMap<AtomId, Poly> copies;
};

} // namespace croq

#endif // CROQ_ANALYSIS_SYMBOLS_H
