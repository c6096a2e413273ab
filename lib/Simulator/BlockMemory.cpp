//===- BlockMemory.cpp - The memory that a block reaches ------------------===//

#include "BlockMemory.h"

#include <algorithm>

namespace croq::sim {

BlockMemory::BlockMemory(const Launch &launch) : global(launch.memory) {
  const Kernel &kernel = launch.kernel;
  shared.resize(launch.getSharedStride());
  uint64_t localStride = alignTo(kernel.localBytes, 16);
  local.resize(localStride * launch.getThreadCount());
  auto readOnly = [](const std::vector<uint8_t> &bytes) {
    return Region{const_cast<uint8_t *>(bytes.data()), 0, bytes.size(), 0,
                  true};
  };
  regions[unsigned(Space::Shared)] = {shared.data(), sharedStart,
                                      launch.getSharedBytes()};
  regions[unsigned(Space::Local)] = {local.data(), 0, kernel.localBytes,
                                     localStride};
  regions[unsigned(Space::Param)] = readOnly(launch.parameters);
  regions[unsigned(Space::Const)] = readOnly(kernel.module->constants);
}

void BlockMemory::reset() {
  std::ranges::fill(shared, poisonByte);
  std::ranges::fill(local, poisonByte);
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
