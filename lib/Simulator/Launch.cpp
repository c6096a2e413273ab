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

Extents Launch::getClusterCounts() const {
  Extents counts = shape.grid;
  for (unsigned axis = 0; axis < 3; ++axis)
    counts[axis] /= kernel.bounds.cluster[axis];
  return counts;
}

Extents Launch::getBlockIndex(uint64_t cluster, unsigned rank) const {
  Extents outer = delinearize(cluster, getClusterCounts());
  Extents index = delinearize(rank, kernel.bounds.cluster);
  for (unsigned axis = 0; axis < 3; ++axis)
    index[axis] += outer[axis] * kernel.bounds.cluster[axis];
  return index;
}

std::string Launch::describeBlock(uint64_t cluster, unsigned rank) const {
  return "block " + format(getBlockIndex(cluster, rank));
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
