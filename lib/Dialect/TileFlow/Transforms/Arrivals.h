//===- Arrivals.h - Who arrives at an event ---------------------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_ARRIVALS_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_ARRIVALS_H

#include "PassDetail.h"

namespace croq::tileflow {

/// The threads that arrive if all that can reach `trigger` do.
llvm::BitVector getArrivingThreads(ThreadAnalysis &threads,
                                   EventTriggerOp trigger);

/// How many arrivals one of those threads makes in a block.
int64_t getArrivalWeight(EventTriggerOp trigger);

/// The arrivals that complete each slot: as declared, or else one for each
/// thread that can trigger it.
llvm::SmallVector<int64_t> getExpectedArrivals(ThreadAnalysis &threads,
                                               EventAllocOp events);

/// For the op that declares events, if they do not start ready.
mlir::LogicalResult checkHasTrigger(mlir::Operation *events);

/// The users of an array of events that are of one kind.
template <typename OpT>
llvm::SmallVector<OpT> getUsers(EventAllocOp events) {
  llvm::SmallVector<OpT> users;
  for (mlir::Operation *user : events->getUsers())
    if (auto typed = llvm::dyn_cast<OpT>(user))
      users.push_back(typed);
  return users;
}

/// The slot that a wait or a trigger names.
template <typename OpT>
Poly getSlot(Prover &prover, OpT op) {
  Poly index = prover.get(op.getIndex());
  return op.getCyclic() ? prover.mod(index, op.getEvent().getType().getSlots())
                        : index;
}

/// As in "'full'", or "the event" if it has no name.
std::string describeEvent(mlir::Value events);

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_ARRIVALS_H
