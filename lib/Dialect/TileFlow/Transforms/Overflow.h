//===- Overflow.h - Index arithmetic that could pass 64 bits ----*- C++ -*-===//
//
// The prover reasons about unbounded integers, and the machine wraps. Extents
// and loop counts are bounded by memory and by time. Scalars that are passed or
// loaded are *wild*: they may take any value of their type.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_OVERFLOW_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_OVERFLOW_H

#include "PassDetail.h"

namespace croq::tileflow {

/// A few terms of this size still add up within 64 bits.
constexpr int64_t kMaxTerm = int64_t{1} << 60;
/// What an extent, a step or a loop count is taken to stay within.
constexpr int64_t kMaxTame = int64_t{1} << 40;

constexpr llvm::StringLiteral kOverflowMessage =
    "a size or an index here is past 2^60";

bool isWild(Prover &prover, const Poly &poly);

/// A bound on the absolute value.
double getMagnitude(Prover &prover, const Poly &poly);

/// Whether wild values can drive `poly`, or a sum with tame ones, past 64 bits.
bool mayOverflow(Prover &prover, const Poly &poly);

/// The terms, at any depth, that must stay within `kMaxTerm` for `poly` to be
/// computed exactly.
Polys findRiskyTerms(Prover &prover, const Poly &poly);

/// The same for the test `condition >= 0`, which compares two sums.
Polys findRiskyTermsOfTest(Prover &prover, const Poly &condition);

/// Whether the product of `factors` is within `kMaxTerm`.
mlir::Value emitIsInRange(mlir::ImplicitLocOpBuilder &builder, Prover &prover,
                          llvm::ArrayRef<Poly> factors);

/// The coefficient and the atoms of a term.
Polys getFactors(const Poly &term);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_OVERFLOW_H
