//===- Launch.cpp - What all blocks of a launch share ---------------------===//

#include "Launch.h"

namespace croq::sim {

using syntax::Extents;

Extents delinearize(uint64_t number, Extents extents) {
  return {uint32_t(number % extents[0]),
          uint32_t(number / extents[0] % extents[1]),
          uint32_t(number / extents[0] / extents[1])};
}

static std::string format(Extents index) {
  return concat("(", index[0], ", ", index[1], ", ", index[2], ")");
}

ThreadPosition Launch::getPosition(uint64_t cluster, unsigned rank) const {
  ThreadPosition p{};
  p.blockSize = shape.block;
  p.gridSize = shape.grid;
  p.clusterSize = kernel.bounds.getCluster();
  for (unsigned axis = 0; axis < 3; ++axis)
    p.clusterCounts[axis] = p.gridSize[axis] / p.clusterSize[axis];
  p.cluster = delinearize(cluster, p.clusterCounts);
  p.blockInCluster = delinearize(rank, p.clusterSize);
  for (unsigned axis = 0; axis < 3; ++axis)
    p.block[axis] =
        p.cluster[axis] * p.clusterSize[axis] + p.blockInCluster[axis];
  p.rank = rank;
  p.dynamicSharedBytes = shape.sharedBytes;
  p.gridWorkspace = gridWorkspace;
  return p;
}

std::string Launch::describeBlock(uint64_t cluster, unsigned rank) const {
  return "block " + format(getPosition(cluster, rank).block);
}

std::string Launch::describe(uint64_t cluster, Actor actor) const {
  unsigned stride = getThreadStride();
  return concat(describeBlock(cluster, actor.thread / stride), ", thread ",
                format(delinearize(actor.thread % stride, shape.block)), ", ",
                kernel.describe(*actor.instruction));
}

void Launch::fail(const std::string &message) const {
  throw runtime::DeviceError(concat("kernel '", kernel.name, "', ", message));
}

} // namespace croq::sim
