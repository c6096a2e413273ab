//===- Grid.cpp - The blocks of a launch, on host threads -----------------===//

#include "Grid.h"

#include "Cluster.h"
#include "Sanitizer/Sanitizer.h"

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

namespace {
/// A cluster that keeps its state, and the sanitizer's, between its turns.
struct Resident {
  Resident(const Launch &common, Grid &grid) : launch(common) {
    if (common.sanitizer)
      launch.sanitizer = &sanitizer.emplace(launch, *common.sanitizer);
    cluster.emplace(launch, grid);
  }

  Launch launch;
  std::optional<Sanitizer> sanitizer;
  std::optional<Cluster> cluster;
};
} // namespace

void Grid::runTogether() {
  std::deque<Resident> residents;
  std::vector<Cluster *> clusters;
  for (uint64_t number = 0; number < clusterCount; ++number) {
    clusters.push_back(&*residents.emplace_back(launch, *this).cluster);
    clusters.back()->start(number);
  }
  Random random(launch.seed.value_or(0));
  try {
    for (bool hasChanged = true; hasChanged;) {
      if (launch.seed)
        std::ranges::shuffle(clusters, random);
      hasChanged = false;
      for (Cluster *cluster : clusters)
        hasChanged |= cluster->takeTurn();
    }
    for (Resident &resident : residents)
      if (!resident.cluster->hasExited())
        resident.cluster->reportDeadlock("");
  } catch (const runtime::DeviceError &) {
    error = std::current_exception();
  }
  for (Cluster *cluster : clusters)
    outputs[cluster->getNumber()] = cluster->takeOutput();
}

void Grid::runOnThreads() {
  unsigned count = launch.sanitizer || launch.profile
                       ? 1
                       : std::min<uint64_t>(clusterCount, getUsableCores());
  workers = count;
  std::vector<std::jthread> threads;
  for (unsigned index = 1; index < count; ++index)
    threads.emplace_back([this] { work(); });
  work();
}

void Grid::run() {
  launch.shape.isCooperative ? runTogether() : runOnThreads();
  for (const auto &[number, text] : outputs)
    if (number <= firstFailure)
      std::cout << text << std::flush;
  if (error)
    std::rethrow_exception(error);
}

} // namespace croq::sim
