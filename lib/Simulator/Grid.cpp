//===- Grid.cpp - The blocks of a launch, on host threads -----------------===//

#include "Grid.h"

#include "Block.h"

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
    : launch(launch), blockCount(uint64_t(launch.shape.grid[0]) *
                                 launch.shape.grid[1] * launch.shape.grid[2]) {}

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
  std::optional<Block> block;
  std::unique_lock lock(mutex);
  while (nextBlock < blockCount && !error) {
    uint64_t number = nextBlock++;
    lock.unlock();
    std::exception_ptr failure;
    try {
      if (!block)
        block.emplace(launch, *this);
      block->run(number);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (block && !block->getOutput().empty())
      outputs[number].swap(block->getOutput());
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
  unsigned count =
      launch.sanitizer ? 1 : std::min<uint64_t>(blockCount, getUsableCores());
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
