//===- Block.h - The warps of a block and what they share -------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_BLOCK_H
#define CROQ_LIB_SIMULATOR_BLOCK_H

#include "AsyncCopies.h"
#include "NamedBarriers.h"
#include "Warp.h"

namespace croq::sim {

class Grid;

/// Runs one block after another on a host thread.
class Block {
public:
  Block(const Launch &launch, Grid &grid);

  /// Throws DeviceError. Returns early if an earlier block has failed.
  void run(uint64_t number);

  const Launch &getLaunch() const { return launch; }
  uint64_t getCluster() const { return cluster; }
  BlockMemory &getMemory() { return memory; }
  MBarriers &getMBarriers() { return mbarriers; }
  NamedBarriers &getBarriers() { return barriers; }
  AsyncCopies &getCopies() { return copies; }
  std::deque<Warp> &getWarps() { return warps; }
  /// What the block has printed.
  std::string &getOutput() { return output; }

  ThreadPosition getPosition(unsigned thread) const {
    return {threadIndices[thread],
            launch.shape.block,
            blockIndex,
            launch.shape.grid,
            thread,
            launch.shape.sharedBytes};
  }

  /// The registers that each thread starts with, at most.
  uint32_t getInitialRegisters() const;

  [[noreturn]] void fail(const std::string &message,
                         const Instruction *instruction = nullptr) const;

private:
  void start(uint64_t number);
  void runToEnd(uint64_t number);
  uint64_t runRound();
  uint64_t runRandomRound();
  bool waitForChange(bool mayReadMemory);
  std::string describeWaits() const;

  const Launch &launch;
  Grid &grid;
  BlockMemory memory;
  MBarriers mbarriers;
  NamedBarriers barriers;
  AsyncCopies copies;
  std::deque<Warp> warps;
  std::vector<syntax::Extents> threadIndices;
  uint64_t cluster = 0;
  syntax::Extents blockIndex{};
  Random random;
  std::string output;
  uint64_t gridVersion = 0;
  uint64_t announcedChanges = 0;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_BLOCK_H
