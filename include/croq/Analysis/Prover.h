//===- Prover.h - Proofs about indices and extents --------------*- C++ -*-===//
//
// The prover reads index arithmetic as polynomials. It treats each product of
// unknowns as one more unknown, adds what loops, conditions and assertions
// imply, and asks MLIR's Presburger library whether a counterexample exists.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_ANALYSIS_PROVER_H
#define CROQ_ANALYSIS_PROVER_H

#include "croq/Analysis/Symbols.h"
#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Operation.h"

namespace croq {

/// Polynomials that are all at least 0.
using Facts = llvm::SmallVector<Poly, 4>;

inline void addEquality(Facts &facts, const Poly &lhs, const Poly &rhs) {
  facts.append({lhs - rhs, rhs - lhs});
}

/// Remembers values, so no op that it has seen may be erased while it is in
/// use.
class Prover : public Symbols {
public:
  /// An index, or an integer read as signed.
  Poly get(mlir::Value value);
  Polys get(mlir::ValueRange values);
  Poly get(mlir::AffineExpr expr, llvm::ArrayRef<Poly> dims,
           llvm::ArrayRef<Poly> symbols);

  Poly getExtent(mlir::Value span, unsigned dim);
  Polys getShape(mlir::Value span);
  /// Of a parameter, a buffer, or the result of `tileflow.assume_layout`.
  Poly getStride(mlir::Value root, unsigned dim);
  Poly getOffset(mlir::Value root);
  /// Within the launch around `op`.
  Poly getThreadId(mlir::Operation *op);

  /// What holds whenever `op` is reached.
  Facts getFacts(mlir::Operation *op);

  /// Whether `goal >= 0` follows.
  bool proves(const Poly &goal, llvm::ArrayRef<Poly> facts = {});
  bool provesEqual(const Poly &lhs, const Poly &rhs,
                   llvm::ArrayRef<Poly> facts = {});
  /// Whether no integers satisfy `facts`. Slower than `proves`, which settles
  /// for rational reasoning.
  bool provesEmpty(llvm::ArrayRef<Poly> facts);

  /// The values of the leaves `indices`, inner ones last, at which `poly` is
  /// least. Fails unless `poly` is monotone in each.
  std::optional<Polys> findMinimum(Poly poly, llvm::ArrayRef<Poly> indices,
                                   llvm::ArrayRef<Poly> facts);
  /// A lower bound of `poly` that does not mention `indices`.
  std::optional<Poly> getLowerBound(const Poly &poly,
                                    llvm::ArrayRef<Poly> indices,
                                    llvm::ArrayRef<Poly> facts);

private:
  std::optional<Poly> translate(mlir::Operation *op);
  std::optional<Poly> translateDivision(mlir::Operation *op);
  Poly translateArgument(mlir::BlockArgument argument);
  Poly getSpanLeaf(Atom atom);
  Poly getSymbol(mlir::Value span, unsigned dim);

  void addCondition(Facts &facts, mlir::Value condition, bool holds,
                    unsigned depth = 0);
  void addRegionFacts(Facts &facts, mlir::Region *region);
  void addAssertions(Facts &facts, mlir::Operation *op);

  bool isEmpty(llvm::ArrayRef<Poly> core, llvm::ArrayRef<Poly> context,
               bool overIntegers);

  llvm::DenseMap<mlir::Value, Poly> values;
  llvm::DenseMap<std::tuple<mlir::Value, unsigned, unsigned>, Poly> spanLeaves;
  llvm::DenseMap<mlir::Operation *, Poly> threadIds;
  llvm::DenseMap<mlir::Block *, llvm::SmallVector<mlir::Operation *>>
      assertions;
  unsigned depth = 0;
};

} // namespace croq

#endif // CROQ_ANALYSIS_PROVER_H
