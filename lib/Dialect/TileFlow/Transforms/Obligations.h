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
  /// Where the expected value came from, for an error at compile time.
  llvm::SmallVector<std::pair<mlir::Location, std::string>, 1> notes = {};
};

/// At least 0 if `launch` has a thread at all.
Facts getLaunchPremises(Prover &prover, LaunchOp launch);

/// Discharges each obligation as early as it can be.
class Obligations {
public:
  explicit Obligations(Prover &prover) : prover(prover) {}

  /// For each time that `op` runs. If that takes a check on the device, returns
  /// its outcome, so that the caller can skip or defuse the op.
  mlir::Value require(mlir::Operation *op, Obligation obligation);

  /// For an `op` that makes the check itself. Reports one that is sure to fail,
  /// and tells whether a kernel can do without it now.
  bool requireOffDevice(mlir::Operation *op, Obligation &obligation);

  /// Like `require`, for an `op` on the host. It holds vacuously unless all of
  /// `premises` are at least 0.
  void requireBefore(mlir::Operation *op, Obligation obligation,
                     Facts premises = {});

  /// The same, but one that the host cannot test is only refuted or let go.
  void requireIfKnownBefore(mlir::Operation *op, Obligation obligation,
                            Facts premises);

  /// Like `require`, that each product of factors stays within `kMaxTerm`.
  mlir::Value requireInRange(mlir::Operation *op,
                             llvm::ArrayRef<Polys> products);
  /// Has the host test the largest product, if it knows that.
  bool requireInRangeOnHost(mlir::Operation *op, Polys factors);

  /// Whether one was refuted. The error has been reported.
  bool hasFailed() const { return failed; }

private:
  /// Drops what is proved and reports what is refuted. True if nothing is left.
  bool settle(Obligation &obligation, const Facts &facts);
  void refute(const Obligation &obligation);
  bool refuteByExample(mlir::Operation *op, const Obligation &obligation,
                       const Facts &facts);
  bool hoist(mlir::Operation *op, const Obligation &obligation,
             const Facts &facts);
  mlir::Value emitCheck(mlir::Operation *op, const Obligation &obligation,
                        const Facts &premises);

  Prover &prover;
  llvm::SmallVector<std::pair<mlir::Operation *, Polys>, 0> checkedProducts;
  bool failed = false;
};

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_OBLIGATIONS_H
