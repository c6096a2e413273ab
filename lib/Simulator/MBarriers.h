//===- MBarriers.h - A block's mbarrier objects -----------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_MBARRIERS_H
#define CROQ_LIB_SIMULATOR_MBARRIERS_H

#include "BlockMemory.h"
#include "Sanitizer/Sanitizer.h"

namespace croq::sim {

struct MBarrier {
  uint32_t expectedArrivals = 0;
  int64_t pendingArrivals = 0;
  int64_t pendingBytes = 0; ///< The ISA's tx-count.
  uint32_t phase = 0;       ///< How many phases have completed.
  Phases history;           ///< For the sanitizer.
};

/// The objects are opaque, so their state is kept here. Their bytes in shared
/// memory hold a marker, which shows if something overwrites them.
class MBarriers {
public:
  MBarriers(BlockMemory &memory, Sanitizer *sanitizer)
      : memory(memory), sanitizer(sanitizer) {}

  void reset() { barriers.clear(); }
  void initialize(Actor actor, uint32_t address, uint32_t count);
  void invalidate(Actor actor, uint32_t address);

  MBarrier &get(uint32_t address) { return find(address); }
  /// The same for an instruction, which must follow the `init`.
  MBarrier &use(Actor actor, uint32_t address,
                Channel channel = Channel::Program);
  /// `count` may be negative, for an arrival that is announced now.
  void arrive(uint32_t address, int64_t count);
  void drop(uint32_t address, uint32_t count);
  void addPendingBytes(uint32_t address, int64_t bytes);

  std::string describe(uint32_t address) const;

private:
  uint8_t *getBytes(uint32_t address, AccessKind kind);
  MBarrier &find(uint32_t address);
  void advance(MBarrier &barrier);

  BlockMemory &memory;
  Sanitizer *sanitizer;
  std::map<uint32_t, MBarrier> barriers;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_MBARRIERS_H
