//===- Obligations.h - Proving, refuting or checking ------------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_OBLIGATIONS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_OBLIGATIONS_H

#include "PassDetail.h"

namespace croq::tileflow {

/// Conditions that must all be at least 0.
struct Obligation {
  mlir::Location loc;
  Facts conditions;
  /// As for `tileflow.assert`.
  std::string message;
  Polys values;
};

/// Discharges each obligation as early as it can be.
class Obligations {
public:
  explicit Obligations(Prover &prover) : prover(prover) {}

  /// For each time that `op` runs. If that takes a check on the device, returns
  /// its outcome, so that the caller can skip or defuse the op.
  mlir::Value require(mlir::Operation *op, Obligation obligation);

  /// Like `require`, for an `op` on the host. It holds vacuously unless all of
  /// `premises` are at least 0.
  void requireBefore(mlir::Operation *op, Obligation obligation,
                     Facts premises = {});

  /// Whether one was refuted. The error has been reported.
  bool hasFailed() const { return failed; }

private:
  /// Drops what is proved and reports what is refuted. True if nothing is left.
  bool settle(Obligation &obligation, const Facts &facts);
  bool hoist(mlir::Operation *op, const Obligation &obligation,
             const Facts &facts);
  mlir::Value emitCheck(mlir::Operation *op, const Obligation &obligation,
                        const Facts &premises);
  std::string format(const Obligation &obligation) const;
  std::string describeValue(const Poly &value) const;

  Prover &prover;
  bool failed = false;
};

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_OBLIGATIONS_H
