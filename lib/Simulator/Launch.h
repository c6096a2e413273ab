//===- Launch.h - What all blocks of a launch share -------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_LAUNCH_H
#define CROQ_LIB_SIMULATOR_LAUNCH_H

#include "Kernel.h"

namespace croq::sim {

class Profile;
class Sanitizer;

/// A thread, numbered within its cluster, at an instruction.
struct Actor {
  unsigned thread;
  const Instruction *instruction;
};

constexpr uint64_t getVolume(syntax::Extents extents) {
  return uint64_t(extents[0]) * extents[1] * extents[2];
}

syntax::Extents delinearize(uint64_t number, syntax::Extents extents);

struct Launch {
  const Kernel &kernel;
  runtime::LaunchShape shape;
  std::vector<uint8_t> parameters;
  const GlobalMemory &memory;
  std::optional<uint64_t> seed;
  Sanitizer *sanitizer = nullptr;
  Profile *profile = nullptr;
  /// What the driver gives a cooperative launch. Its second word counts the
  /// arrivals at the grid's barrier.
  uint64_t gridWorkspace = 0;

  unsigned getThreadCount() const { return getVolume(shape.block); }
  uint64_t getSharedBytes() const {
    return kernel.dynamicSharedStart - sharedStart + shape.sharedBytes;
  }

  /// A block that is launched alone is a cluster of its own.
  unsigned getClusterSize() const {
    return getVolume(kernel.bounds.getCluster());
  }
  /// Of a block's first thread.
  ThreadPosition getPosition(uint64_t cluster, unsigned rank) const;
  /// How far apart the blocks of a cluster are, in threads and in bytes.
  unsigned getThreadStride() const {
    return alignTo(getThreadCount(), warpSize);
  }
  uint64_t getSharedStride() const { return alignTo(getSharedBytes(), 16); }

  std::string describeBlock(uint64_t cluster, unsigned rank) const;
  /// The block, the thread and the instruction.
  std::string describe(uint64_t cluster, Actor actor) const;
  /// `message` starts with a description of the place.
  [[noreturn]] void fail(const std::string &message) const;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_LAUNCH_H
