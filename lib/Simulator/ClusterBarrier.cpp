//===- ClusterBarrier.cpp - barrier.cluster -------------------------------===//

#include "ClusterBarrier.h"

namespace croq::sim {

void ClusterBarrier::reset() {
  threads.assign(launch.getClusterSize() * launch.getThreadStride(), {});
  liveThreads = lackingThreads =
      launch.getClusterSize() * launch.getThreadCount();
  completedPhases = 0;
  arrivals = {};
}

void ClusterBarrier::advance() {
  if (--lackingThreads != 0 || liveThreads == 0)
    return;
  ++completedPhases;
  ++memory.changeCount;
  lackingThreads = liveThreads;
  if (launch.sanitizer)
    completed = Ordering::finish(arrivals);
}

void ClusterBarrier::arrive(unsigned thread, Semantics semantics) {
  Counts &counts = threads[thread];
  if (counts.arrivals++ != counts.waits)
    fault("the thread arrives again before its barrier.cluster.wait");
  if (launch.sanitizer)
    launch.sanitizer->getOrdering().arrive(thread, arrivals, semantics);
  advance();
}

bool ClusterBarrier::wait(unsigned thread) {
  Counts &counts = threads[thread];
  if (counts.arrivals == counts.waits)
    fault("the thread waits before its barrier.cluster.arrive");
  if (counts.waits == completedPhases)
    return false;
  ++counts.waits;
  if (launch.sanitizer)
    launch.sanitizer->getOrdering().acquire(thread, completed);
  return true;
}

void ClusterBarrier::noteExit(unsigned thread) {
  --liveThreads;
  if (threads[thread].arrivals == completedPhases)
    advance();
}

} // namespace croq::sim
