//===- Cluster.h - Blocks that run together ---------------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_CLUSTER_H
#define CROQ_LIB_SIMULATOR_CLUSTER_H

#include "Block.h"
#include "ClusterBarrier.h"

namespace croq::sim {

class Grid;

/// Runs one cluster after another on a host thread.
class Cluster {
public:
  Cluster(const Launch &launch, Grid &grid);

  /// Throws DeviceError. Returns early if an earlier cluster has failed.
  void run(uint64_t number);

  /// In a cooperative launch, clusters start together and then take turns.
  void start(uint64_t number);
  /// Runs until all threads wait. Returns whether others may now get further.
  bool takeTurn();
  bool hasExited() const;
  [[noreturn]] void reportDeadlock(const std::string &cause) const;

  const Launch &getLaunch() const { return launch; }
  uint64_t getNumber() const { return number; }
  ClusterMemory &getMemory() { return memory; }
  ClusterBarrier &getBarrier() { return barrier; }
  Block &getBlock(unsigned rank) { return blocks[rank]; }
  /// What the blocks have printed, by rank.
  std::string takeOutput();

private:
  void runChecked(void (Cluster::*body)());
  void runUntilWaiting();
  void retrySpinning();
  void runToEnd();
  uint64_t runRound();
  uint64_t runAhead(Block &block);
  bool waitForChange(bool mayReadMemory);

  const Launch &launch;
  Grid &grid;
  ClusterMemory memory;
  ClusterBarrier barrier;
  std::deque<Block> blocks;
  Random random;
  uint64_t number = 0;
  uint64_t gridVersion = 0;
  uint64_t announcedChanges = 0;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_CLUSTER_H
