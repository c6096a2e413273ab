//===- BlockMemory.h - The memory that a block reaches ----------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_BLOCKMEMORY_H
#define CROQ_LIB_SIMULATOR_BLOCKMEMORY_H

#include "Launch.h"

namespace croq::sim {

enum class AccessKind : uint8_t { Read, Write, Update };

struct Access {
  AccessKind kind;
  Space space;
  uint64_t address;
  uint32_t bytes;
  uint32_t alignment;
  unsigned thread;
  bool reachesCluster = false;
};

/// What the blocks of a cluster share.
struct ClusterMemory {
  std::vector<uint8_t> shared; ///< Of each block in turn.
  uint32_t exitedBlocks = 0;   ///< A bit for each rank.
  uint64_t changeCount = 0;
};

class BlockMemory {
public:
  BlockMemory(const Launch &launch, ClusterMemory &cluster, unsigned rank);

  /// Poisons local memory.
  void reset();

  /// Checks an access and returns its bytes.
  uint8_t *access(Access request) {
    if (request.space == Space::Generic) {
      request.space = getSpaceOf(request.address);
      request.address -= getWindow(request.space);
    }
    if (request.address & (request.alignment - 1))
      reportMisaligned(request);
    if (launch.profile)
      addToProfile(request);
    cluster.changeCount += request.kind == AccessKind::Write;
    if (request.space == Space::Global) {
      if (!recent || !recent->contains(request.address, request.bytes))
        findAllocation(request);
      return recent->touch(request.address, request.bytes);
    }
    const Region &region = regions[unsigned(request.space)];
    uint64_t offset = request.address - region.start;
    if (offset > region.size || request.bytes > region.size - offset ||
        (region.isReadOnly && request.kind != AccessKind::Read))
      return accessMapped(request);
    return region.data + request.thread * region.threadStride + offset;
  }

  /// The rank of the block that a shared address is in. It is a fault if that
  /// is another block which has exited, or is out of the instruction's reach.
  unsigned findRank(uint64_t address, bool reachesCluster) const;

  /// Grows whenever something that a waiting thread could see may have changed.
  uint64_t getChangeCount() const { return cluster.changeCount; }
  void noteChange() { ++cluster.changeCount; }

  static std::string describeShared(uint64_t address);

private:
  struct Region {
    uint8_t *data = nullptr;
    uint64_t start = 0;
    uint64_t size = 0;
    uint64_t threadStride = 0;
    bool isReadOnly = false;
  };

  void addToProfile(Access request) const;
  uint8_t *accessMapped(Access request);
  void findAllocation(Access request);
  std::string describe(Access request) const;
  [[noreturn]] void reportMisaligned(Access request) const;
  [[noreturn]] void reportInvalid(Access request) const;

  const Launch &launch;
  ClusterMemory &cluster;
  unsigned rank;
  const GlobalMemory &global;
  const Allocation *recent = nullptr;
  std::vector<uint8_t> local;
  std::array<Region, unsigned(Space::Global)> regions;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_BLOCKMEMORY_H
