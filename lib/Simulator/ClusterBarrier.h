//===- ClusterBarrier.h - barrier.cluster -----------------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_CLUSTERBARRIER_H
#define CROQ_LIB_SIMULATOR_CLUSTERBARRIER_H

#include "BlockMemory.h"
#include "Sanitizer/Sanitizer.h"

namespace croq::sim {

/// Threads are numbered within the cluster. Those that exit are not waited for.
class ClusterBarrier {
public:
  ClusterBarrier(const Launch &launch, ClusterMemory &memory)
      : launch(launch), memory(memory) {}

  void reset();
  void arrive(unsigned thread, Semantics semantics);
  /// Returns false if the thread must try again.
  bool wait(unsigned thread);
  void noteExit(unsigned thread);

private:
  struct Counts {
    uint64_t arrivals = 0, waits = 0;
  };

  void advance();

  const Launch &launch;
  ClusterMemory &memory;
  std::vector<Counts> threads;
  unsigned liveThreads = 0, lackingThreads = 0;
  uint64_t completedPhases = 0;
  Gathering arrivals;
  Snapshot completed;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_CLUSTERBARRIER_H
