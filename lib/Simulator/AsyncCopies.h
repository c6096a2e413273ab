//===- AsyncCopies.h - Copies in flight -------------------------*- C++ -*-===//
//
// A copy is checked when it is issued and happens when something waits for it.
// Its destination in shared memory is poisoned meanwhile, so both reading too
// early and refilling a buffer too early show.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_SIMULATOR_ASYNCCOPIES_H
#define CROQ_LIB_SIMULATOR_ASYNCCOPIES_H

#include "Atomic.h"
#include "MBarriers.h"

#include <random>

namespace croq::sim {

using Random = std::minstd_rand;

/// Contiguous bytes of a copy. Those past `sourceBytes` become zero.
struct Piece {
  uint8_t *to;
  const uint8_t *from;
  uint32_t bytes;
  uint32_t sourceBytes;
};

class AsyncCopies {
public:
  AsyncCopies(BlockMemory &memory, MBarriers &barriers, const Launch &launch)
      : memory(memory), barriers(barriers), sanitizer(launch.sanitizer),
        threads(launch.getThreadCount()) {}

  void reset();

  // cp.async
  void startCopy(unsigned thread, Piece piece);
  void commitCopies(unsigned thread) { ++threads[thread].copyGroup; }
  void waitForCopies(unsigned thread, uint64_t pendingGroups);
  void arriveAfterCopies(unsigned thread, uint32_t barrier, Actor actor);

  // cp.async.bulk and cp.reduce.async.bulk
  void startLoad(std::vector<Piece> pieces, uint32_t barrier, Actor actor);
  void startStore(unsigned thread, std::vector<Piece> pieces,
                  std::optional<Atomic> reduction, const Instruction &origin);
  void commitStores(unsigned thread) { ++threads[thread].storeGroup; }
  void waitForStores(unsigned thread, uint64_t pendingGroups, bool onlyReads);

  /// Completes the oldest work that the barrier's phase now depends on, and
  /// returns whether there was any.
  bool completeNextFor(uint32_t barrier);
  /// Completes some of the work of one warp, and of the block's loads.
  void completeAtRandom(unsigned warp, Random &random);
  /// Returns whether anything was in flight.
  bool completeAll();
  /// For when the last thread has exited.
  void finishBlock();

private:
  struct Copy {
    Piece piece; ///< Empty once it is complete.
    uint64_t group;
    uint64_t serial;
  };

  struct Store {
    std::vector<Piece> pieces; ///< Empty once it is complete.
    std::optional<Atomic> reduction;
    uint64_t group;
    const Instruction *origin;
    std::vector<uint8_t> staged; ///< The source, once it has been read.
  };

  struct Thread {
    std::vector<Copy> copies;
    std::vector<Store> stores;
    size_t storesKnownRead = 0;
    uint64_t copyGroup = 0, storeGroup = 0;
  };

  /// A bulk load, or else the arrival that follows a thread's earlier copies.
  struct Signal {
    uint32_t barrier;
    Actor actor;
    uint32_t time; ///< For the sanitizer.
    std::vector<Piece> pieces;
    unsigned thread = 0;
    uint64_t serial = 0;
  };

  void poison(const Piece &piece);
  void complete(Piece &piece);
  void completeCopies(Thread &thread, uint64_t Copy::*key, uint64_t end);
  void read(Store &store);
  void complete(Store &store);
  void completeSignal(size_t index);

  BlockMemory &memory;
  MBarriers &barriers;
  Sanitizer *sanitizer;
  std::vector<Thread> threads;
  std::vector<Signal> signals;
  uint64_t nextSerial = 0; ///< Counts the copies and stores of the block.
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_ASYNCCOPIES_H
