//===- Schedule.h - When iterations run, and how values move ----*- C++ -*-===//

#ifndef CROQ_LIB_SYSTOLIC_SCHEDULE_H
#define CROQ_LIB_SYSTOLIC_SCHEDULE_H

#include "Requests.h"

namespace croq::systolic {

/// The attributes of a `tileflow.pe.array`, by loop. It keeps the order of any
/// two accesses to an element of which one writes.
struct Schedule {
  /// The steps between one index and the next within a pass, for a time loop.
  Poly getStride(const Nest &nest, unsigned loop) const;
  /// The steps between two iterations of one pass that are `distance` apart.
  Poly getSteps(const Nest &nest, llvm::ArrayRef<Poly> distance) const;

  llvm::SmallVector<int64_t, 4> skew;
  llvm::SmallVector<bool, 4> isSerial, isSpread;
  bool isSynchronized = false;
};

/// A distance over which a read could take its value from an earlier access.
struct Link {
  const ElementAccess *source, *sink;
  Polys distance;
};

/// Those that the dependences of an array call for.
llvm::SmallVector<Link, 0> findLinks(Nest &nest, const CheckedArray &checked);

/// There always is one: at worst each pass runs one iteration.
Schedule findSchedule(CheckedNest &checked,
                      llvm::ArrayRef<llvm::SmallVector<Link, 0>> links);

struct Channel : Link {
  llvm::SmallVector<int64_t, 2> hop;
  int64_t delay;
  /// The PEs that listen, unless all do.
  std::optional<llvm::SmallVector<int64_t>> into;
  /// What holds if it carries the sink's element.
  Facts valid;
};

/// What holds if a later iteration overwrites what `store` writes, before
/// anything reads that from memory.
struct DeadStore {
  const ElementAccess *store;
  Facts conditions;
};

struct Movement {
  /// Nearest first.
  llvm::SmallVector<Channel, 0> channels;
  llvm::SmallVector<DeadStore, 0> deadStores;
};

/// Makes channels of the links that fit `schedule`. The others' values go
/// through memory.
Movement planMovement(Nest &nest, const CheckedArray &checked,
                      llvm::ArrayRef<Link> links, const Schedule &schedule);

} // namespace croq::systolic

#endif // CROQ_LIB_SYSTOLIC_SCHEDULE_H
