//===- Grid.h - The blocks of a launch, on host threads ---------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_GRID_H
#define CROQ_LIB_SIMULATOR_GRID_H

#include "BlockMemory.h"

#include <condition_variable>
#include <exception>
#include <mutex>

namespace croq::sim {

/// Clusters start in order, and the error of the first one that fails is the
/// launch's, however many host threads there are. Printing is in order too.
/// Those of a cooperative launch take turns on one thread.
class Grid {
public:
  explicit Grid(const Launch &launch);
  void run();

  bool hasFailedBefore(uint64_t cluster) const {
    return firstFailure < cluster;
  }

  /// For a cluster that can only wait. Returns true once another cluster may
  /// have changed memory since `seenVersion`, and false if all of them wait.
  bool waitForChange(uint64_t &seenVersion, bool hasChanged);

private:
  void work();
  void runOnThreads();
  void runTogether();
  void announceChange();

  const Launch &launch;
  uint64_t clusterCount;
  std::atomic<uint64_t> firstFailure = UINT64_MAX;

  std::mutex mutex;
  std::condition_variable changed;
  uint64_t nextCluster = 0;
  uint64_t version = 1;
  unsigned workers = 0, waitingWorkers = 0;
  std::exception_ptr error;
  std::map<uint64_t, std::string> outputs; ///< By cluster.
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_GRID_H
