//===- Hazards.h - Which threads two accesses must join ---------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_HAZARDS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_HAZARDS_H

#include "PassDetail.h"

namespace croq::tileflow {

/// Whether both are atomic, and may happen in either order. An atomic transfer
/// commutes only with those of its own kind.
bool mayInterleave(const Access &first, const Access &second);

/// Finds the accesses that different threads make to the same element.
class HazardAnalysis {
public:
  explicit HazardAnalysis(ThreadAnalysis &threads) : threads(threads) {}

  /// The level of the narrowest barrier that orders `second` after `first`;
  /// `thread` if none is needed. With a `loop`, `first` is in an earlier
  /// iteration of it. An access with no span stands for the phases of events.
  Level getLevel(const Access &first, const Access &second,
                 mlir::Operation *loop);

  /// Only so many pairs are proved apart between two calls of this; the rest
  /// count as conflicts. That keeps a long run of statements from taking
  /// quadratic time.
  void renewBudget() { proofsLeft = kProofsPerAccess; }

private:
  static constexpr unsigned kProofsPerAccess = 48;

  Level compute(const Access &first, const Access &second,
                mlir::Operation *loop);
  bool storesInPlace(const Access &read, const Access &write);
  Facts getThreadFacts(const Access &access);

  ThreadAnalysis &threads;
  unsigned proofsLeft = kProofsPerAccess;
  Prover prover;
  OverlapAnalysis overlaps{prover};
  using Side = std::tuple<mlir::Operation *, mlir::Value, unsigned>;
  llvm::DenseMap<std::tuple<Side, Side, mlir::Operation *>, Level> known;
};

/// A warp waits for its `wgmma` as one. If a trigger follows, and the lanes
/// have touched nothing by themselves that it hands on, they need no barrier
/// first.
bool isImpliedByWgmmaWait(ThreadAnalysis &threads, BarrierOp barrier);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_HAZARDS_H
