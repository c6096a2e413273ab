//===- BlockMemory.cpp - The memory that a block reaches ------------------===//

#include "BlockMemory.h"

#include "Profile.h"

#include <algorithm>

namespace croq::sim {

BlockMemory::BlockMemory(const Launch &launch, ClusterMemory &cluster,
                         unsigned rank)
    : launch(launch), cluster(cluster), rank(rank), global(launch.memory) {
  const Kernel &kernel = launch.kernel;
  uint64_t localStride = alignTo(kernel.localBytes, 16);
  local.resize(localStride * launch.getThreadCount());
  auto readOnly = [](const std::vector<uint8_t> &bytes) {
    return Region{const_cast<uint8_t *>(bytes.data()), 0, bytes.size(), 0,
                  true};
  };
  regions[unsigned(Space::Shared)] = {cluster.shared.data() +
                                          rank * launch.getSharedStride(),
                                      sharedStart, launch.getSharedBytes()};
  regions[unsigned(Space::Local)] = {local.data(), 0, kernel.localBytes,
                                     localStride};
  regions[unsigned(Space::Param)] = readOnly(launch.parameters);
  regions[unsigned(Space::Const)] = readOnly(kernel.module->constants);
}

void BlockMemory::reset() { std::ranges::fill(local, poisonByte); }

void BlockMemory::addToProfile(Access request) const {
  // A mapped address comes again without its rank.
  if (request.space != Space::Shared || !getMappedRank(request.address))
    launch.profile->observe(request);
}

unsigned BlockMemory::findRank(uint64_t address, bool reachesCluster) const {
  uint64_t owner = getMappedRank(address).value_or(rank);
  if (owner == rank)
    return rank;
  if (owner >= launch.getClusterSize())
    fault("the shared address 0x", std::hex, address,
          " is in no block of the cluster");
  if (!reachesCluster)
    fault("the address is in the block of rank ", owner,
          ", but must be in this one");
  if (cluster.exitedBlocks >> owner & 1)
    fault("it reaches the shared memory of the block of rank ", owner,
          ", which has exited");
  return owner;
}

/// For an access that is outside the block's own memory.
uint8_t *BlockMemory::accessMapped(Access request) {
  if (request.space != Space::Shared ||
      getMappedRank(request.address).value_or(UINT64_MAX) >=
          launch.getClusterSize())
    reportInvalid(request);
  uint64_t owner = findRank(request.address, request.reachesCluster);
  request.address = dropRank(request.address);
  return access(request) - rank * launch.getSharedStride() +
         owner * launch.getSharedStride();
}

void BlockMemory::findAllocation(Access request) {
  recent = global.find(request.address, request.bytes);
  if (!recent)
    reportInvalid(request);
}

std::string BlockMemory::describeShared(uint64_t address) {
  return concat("shared offset ", int64_t(address - sharedStart));
}

std::string BlockMemory::describe(Access request) const {
  constexpr const char *kinds[] = {"read", "write", "update"};
  std::string text = concat(kinds[unsigned(request.kind)], " of ",
                            request.bytes, " bytes at ");
  if (request.space == Space::Global)
    return text + global.describe(request.address);
  const Region &region = regions[unsigned(request.space)];
  return concat(text, "offset ", int64_t(request.address - region.start),
                " of the ", region.size, " bytes of ",
                region.isReadOnly ? "read-only " : "", getName(request.space),
                " memory");
}

void BlockMemory::reportMisaligned(Access request) const {
  fault("misaligned ", describe(request), "; it must be aligned to ",
        request.alignment, " bytes");
}

void BlockMemory::reportInvalid(Access request) const {
  fault("invalid ", describe(request));
}

} // namespace croq::sim
