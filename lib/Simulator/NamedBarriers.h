//===- NamedBarriers.h - The 16 barriers of a block -------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_NAMEDBARRIERS_H
#define CROQ_LIB_SIMULATOR_NAMEDBARRIERS_H

#include "Sanitizer/Sanitizer.h"

namespace croq::sim {

class NamedBarriers {
public:
  struct Arrival {
    enum Kind : uint8_t { Arrive, Sync, Count, All, Any };
    Kind kind = Sync;
    uint32_t threadCount = 0; ///< 0 for all threads that have not exited.
    LaneMask votes = 0;
    Operand count;     ///< The result of Count.
    Predicate verdict; ///< The result of All and Any.
  };

  explicit NamedBarriers(Sanitizer *sanitizer) : isSanitized(sanitizer) {}

  void reset(unsigned warpCount);
  void arrive(uint32_t id, Warp &warp, LaneMask lanes, const Arrival &arrival);
  void noteExit(const Warp &warp);
  std::string describeWait(const Warp &warp, unsigned lane) const;

private:
  struct Waiter {
    Warp *warp;
    LaneMask lanes;
    Arrival arrival;
  };

  /// The hardware counts warps: one arrives when all its live lanes have.
  struct Barrier {
    uint32_t threadCount = 0;
    uint32_t arrivedWarps = 0;
    std::vector<Waiter> waiters; ///< Of the warps that have arrived.
    std::vector<Waiter> partial; ///< Of warps with lanes still to come.
    Gathering arrivals;
  };

  uint32_t getExpectedThreads(const Barrier &barrier) const {
    return barrier.threadCount ? barrier.threadCount : liveWarps * warpSize;
  }
  void advance(Barrier &barrier, const Warp &warp);
  void release(Barrier &barrier);

  bool isSanitized;
  std::array<Barrier, 16> barriers;
  unsigned liveWarps = 0;
  bool isUsed = false;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_NAMEDBARRIERS_H
