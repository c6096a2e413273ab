//===- Flights.h - What future variables may hold ---------------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FLIGHTS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FLIGHTS_H

#include "PassDetail.h"
#include "llvm/ADT/MapVector.h"

namespace croq::tileflow {

/// A transfer that may be in flight.
struct Flight {
  mlir::Operation *transfer;
  /// The outermost loop that has started an iteration since, if any.
  mlir::Operation *loop = nullptr;
  /// How many younger transfers of its engine there are at least.
  int64_t age = 0;
};
using Flights = llvm::SmallVector<Flight, 1>;

/// The future variables of one kernel.
struct VariableSet {
  /// The block in which each variable lives.
  llvm::MapVector<mlir::Value, mlir::Block *> homes;
  /// The spans that were a variable's own buffer when they were made.
  llvm::DenseMap<mlir::Value, mlir::Value> owners;
};

/// Where a variable's transfer must complete: before an op, or with a null op,
/// at the end of the variable's block.
using WaitPoint = std::pair<mlir::Operation *, mlir::Value>;

/// The outermost op between `home` and `op` that not all threads of `home`
/// enter together; null if there is none.
mlir::Operation *findNarrowing(ThreadAnalysis &threads, mlir::Operation *op,
                               mlir::Block *home);

/// The waits that the program asks for or needs, with what each completes.
llvm::MapVector<WaitPoint, Flights> findWaits(LaunchOp launch,
                                              const VariableSet &variables);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FLIGHTS_H
