//===- Grid.cpp - The blocks of a launch, on host threads -----------------===//

#include "Grid.h"

#include "Cluster.h"

#include <algorithm>
#include <iostream>
#include <sched.h>
#include <thread>
#include <utility>

namespace croq::sim {

static unsigned getUsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                          : 1;
}

Grid::Grid(const Launch &launch)
    : launch(launch),
      clusterCount(getVolume(launch.shape.grid) / launch.getClusterSize()) {}

void Grid::announceChange() {
  ++version;
  if (waitingWorkers != 0)
    changed.notify_all();
  waitingWorkers = 0;
}

bool Grid::waitForChange(uint64_t &seenVersion, bool hasChanged) {
  std::unique_lock lock(mutex);
  if (hasChanged)
    announceChange();
  if (seenVersion == version) {
    if (++waitingWorkers == workers)
      changed.notify_all();
    changed.wait(lock, [&] {
      return seenVersion != version || waitingWorkers == workers;
    });
  }
  return std::exchange(seenVersion, version) != version;
}

void Grid::work() {
  std::optional<Cluster> cluster;
  std::unique_lock lock(mutex);
  while (nextCluster < clusterCount && !error) {
    uint64_t number = nextCluster++;
    lock.unlock();
    std::exception_ptr failure;
    try {
      if (!cluster)
        cluster.emplace(launch, *this);
      cluster->run(number);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (std::string text = cluster ? cluster->takeOutput() : ""; !text.empty())
      outputs[number] = std::move(text);
    if (failure && number < firstFailure) {
      firstFailure = number;
      error = failure;
    }
    announceChange();
  }
  --workers;
  announceChange();
}

void Grid::run() {
  unsigned count = launch.sanitizer || launch.profile
                       ? 1
                       : std::min<uint64_t>(clusterCount, getUsableCores());
  workers = count;
  {
    std::vector<std::jthread> threads;
    for (unsigned index = 1; index < count; ++index)
      threads.emplace_back([this] { work(); });
    work();
  }
  for (const auto &[number, text] : outputs)
    if (number <= firstFailure)
      std::cout << text << std::flush;
  if (error)
    std::rethrow_exception(error);
}

} // namespace croq::sim
