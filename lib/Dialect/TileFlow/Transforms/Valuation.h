//===- Valuation.h - Conditions and indices in one instance -----*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_VALUATION_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_VALUATION_H

#include "PassDetail.h"

namespace croq::tileflow {

/// Reads values with some indices fixed. What stays unknown stays a leaf.
class Valuation {
public:
  /// May know a value, where 1 stands for true.
  using Oracle = std::function<std::optional<int64_t>(mlir::Value)>;

  explicit Valuation(Prover &prover, Oracle oracle = nullptr)
      : prover(prover), oracle(std::move(oracle)) {}

  void set(mlir::Value index, const Poly &value) { indices[index] = value; }
  const Poly *lookup(mlir::Value index) const {
    auto known = indices.find(index);
    return known == indices.end() ? nullptr : &known->second;
  }
  void unset(mlir::Value index) { indices.erase(index); }

  Poly get(const Poly &poly);
  Poly get(mlir::Value value);

  /// At least 0 exactly if `condition` holds.
  Poly getTruth(mlir::Value condition, unsigned depth = 0);
  /// The same for entering a region of an `scf.if` or an `inthreads`.
  Poly getTruth(mlir::Region *region);

  /// Whether `truth` is at least 0, if its range tells.
  std::optional<bool> decide(const Poly &truth) const;

private:
  std::optional<Poly> compare(mlir::arith::CmpIOp op);

  Prover &prover;
  Oracle oracle;
  llvm::SmallDenseMap<mlir::Value, Poly> indices;
};

inline bool isBranch(mlir::Operation *op) {
  return llvm::isa<mlir::scf::IfOp, InThreadsOp>(op);
}

/// One index of a `foreach`.
struct LoopRange {
  LoopRange(Valuation &values, ForeachOp loop, unsigned dim);
  Poly getTrips(Prover &prover) const;

  Poly start = 0, bound, step = 1;
};

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_VALUATION_H
