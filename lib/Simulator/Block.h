//===- Block.h - The warps of a block and what they share -------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_BLOCK_H
#define CROQ_LIB_SIMULATOR_BLOCK_H

#include "AsyncCopies.h"
#include "NamedBarriers.h"
#include "Warp.h"

namespace croq::sim {

class Cluster;

class Block {
public:
  Block(Cluster &cluster, unsigned rank);

  void start();
  /// Gives the warps a turn, in a random order if there is a generator, and
  /// returns how many instructions they completed. Throws DeviceError.
  uint64_t runRound(Random *random);
  /// Returns whether any was in flight.
  bool completeCopies();
  bool hasExited() const { return isFinished; }
  bool isSpinning() const;
  std::string describeWaits() const;

  const Launch &getLaunch() const { return launch; }
  Cluster &getCluster() const { return cluster; }
  unsigned getRank() const { return position.rank; }
  BlockMemory &getMemory() { return memory; }
  MBarriers &getMBarriers() { return mbarriers; }
  NamedBarriers &getBarriers() { return barriers; }
  AsyncCopies &getCopies() { return copies; }
  std::deque<Warp> &getWarps() { return warps; }
  /// What the block has printed.
  std::string &getOutput() { return output; }

  ThreadPosition getPosition(unsigned thread) const {
    ThreadPosition result = position;
    result.thread = threadIndices[thread];
    result.index = thread;
    return result;
  }

  /// The registers that each thread starts with, at most.
  uint32_t getInitialRegisters() const;

private:
  uint64_t runOrderedRound();
  uint64_t runRandomRound(Random &random);
  [[noreturn]] void report(const Fault &error) const;

  const Launch &launch;
  Cluster &cluster;
  ThreadPosition position;
  BlockMemory memory;
  MBarriers mbarriers;
  NamedBarriers barriers;
  AsyncCopies copies;
  std::deque<Warp> warps;
  std::vector<syntax::Extents> threadIndices;
  std::string output;
  bool isFinished = false;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_BLOCK_H
