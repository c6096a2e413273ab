//===- IndexEmitter.h - From polynomials back to IR -------------*- C++ -*-===//

#ifndef CROQ_ANALYSIS_INDEXEMITTER_H
#define CROQ_ANALYSIS_INDEXEMITTER_H

#include "croq/Analysis/Prover.h"
#include "mlir/IR/Builders.h"

namespace croq {

/// Builds `arith` ops at the builder's insertion point. Insertion must move
/// forwards, or into and out of new regions, so that values can be reused.
class IndexEmitter {
public:
  IndexEmitter(Prover &prover, mlir::ImplicitLocOpBuilder &builder)
      : prover(prover), builder(builder) {}

  mlir::Value emit(const Poly &poly);
  llvm::SmallVector<mlir::Value> emit(llvm::ArrayRef<Poly> polys);
  /// A constant as an attribute, anything else as a value.
  mlir::OpFoldResult emitFolded(const Poly &poly);
  llvm::SmallVector<mlir::OpFoldResult, 4>
  emitFolded(llvm::ArrayRef<Poly> polys);

  /// An `i1`: whether all are at least 0.
  mlir::Value emitConditions(llvm::ArrayRef<Poly> conditions);

private:
  mlir::Value emitAtom(AtomId id);
  mlir::Value buildAtom(const Atom &atom);
  mlir::Value buildDivision(const Atom &atom);

  Prover &prover;
  mlir::ImplicitLocOpBuilder &builder;
  llvm::DenseMap<AtomId, mlir::Value> atoms;
};

/// Whether `poly` can be computed just before `op`.
bool isAvailableBefore(Prover &prover, const Poly &poly, mlir::Operation *op);

} // namespace croq

#endif // CROQ_ANALYSIS_INDEXEMITTER_H
