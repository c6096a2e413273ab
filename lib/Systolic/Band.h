//===- Band.h - From requests to one rectangular nest -----------*- C++ -*-===//

#ifndef CROQ_LIB_SYSTOLIC_BAND_H
#define CROQ_LIB_SYSTOLIC_BAND_H

#include "PassDetail.h"

namespace croq::systolic {

/// Loops inside one another, outermost first.
using LoopChain = llvm::SmallVector<mlir::Operation *, 4>;

/// One loop of a band, and what was asked of it.
struct BandLoop {
  /// 0 for time.
  int64_t pes = 0;
  std::string name;
  /// Whether a PE's own variables live from one iteration to the next.
  bool holdsState = false;
};

/// A nest as one `foreach`, whose indices count iterations from 0. What stood
/// between the loops is under conditions on the inner indices.
struct Band {
  tileflow::ForeachOp op;
  llvm::SmallVector<BandLoop, 4> loops;
  /// Whether the band is all that its kernel does.
  bool ownsKernel = false;
  /// The variables and buffers of which each PE has its own.
  llvm::DenseSet<mlir::Value> owned;
  /// For each access, the number of loops that were around it. It is 0 for the
  /// buffers that stand for variables.
  llvm::DenseMap<mlir::Operation *, unsigned> depths;
};

/// The nest around each unfolded loop. Reports a request that is in none.
mlir::FailureOr<llvm::SmallVector<LoopChain>>
findNests(mlir::func::FuncOp function);

/// Rewrites a nest without changing its result, and puts it into a kernel if it
/// is on the host.
mlir::FailureOr<Band> formBand(const LoopChain &chain);

/// The indices of a `foreach` or an `scf.for`.
mlir::ValueRange getIndices(mlir::Operation *loop);

/// The polynomials of which `poly` is the least, with the minima and maxima
/// that `varies` taken apart.
Polys splitExtrema(Prover &prover, const Poly &poly,
                   llvm::function_ref<bool(const Poly &)> varies);

} // namespace croq::systolic

#endif // CROQ_LIB_SYSTOLIC_BAND_H
