//===- EventChecks.h - The parts of the check on events ---------*- C++ -*-===//
//
// Each errs on the side of the program: it reports only what is sure to go
// wrong, and leaves the rest to the simulator.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_EVENTCHECKS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_EVENTCHECKS_H

#include "Arrivals.h"
#include "Obligations.h"

namespace croq::tileflow {

/// What the checks of one launch share.
struct EventContext {
  explicit EventContext(LaunchOp launch) : launch(launch), threads(launch) {}

  /// A declared count cannot be held against an unknown number of threads.
  bool canCount(EventAllocOp events) const {
    return threads.getThreadCount() || !events.getArrivals();
  }

  LaunchOp launch;
  ThreadAnalysis threads;
  Prover prover;
  Obligations obligations{prover};
};

/// Plays the first rounds of the protocol through, and finds where it sticks.
mlir::LogicalResult checkEventOrder(EventContext &context);

/// Holds the accesses of a buffer against the events that guard it.
mlir::LogicalResult checkEventHazards(EventContext &context);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_EVENTCHECKS_H
