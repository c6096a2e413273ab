//===- Arch.h - GPU architectures and hardware limits -----------*- C++ -*-===//

#ifndef CROQ_TARGET_ARCH_H
#define CROQ_TARGET_ARCH_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <array>
#include <cstdint>
#include <string>

namespace croq {

constexpr int64_t kWarpThreads = 32;
constexpr int64_t kWarpgroupThreads = 4 * kWarpThreads;
constexpr int64_t kMaxThreadsPerBlock = 1024;
/// Blocks along x, y and z.
constexpr std::array<int64_t, 3> kMaxGridSize = {INT32_MAX, 65535, 65535};
/// The most blocks that every GPU with clusters can keep together.
constexpr int64_t kMaxClusterSize = 8;
/// Barrier 0 is the one that the whole block uses.
constexpr int64_t kNumNamedBarriers = 16;
constexpr int64_t kMaxRegistersPerThread = 255;
constexpr int64_t kMaxRegistersPerBlock = 64 * 1024;

/// The widest load, store or `cp.async`.
constexpr int64_t kMaxAccessBytes = 16;
constexpr int64_t kMBarrierBytes = 8;

constexpr int64_t kMaxTmaRank = 5;
/// Elements along one dimension of a box.
constexpr int64_t kMaxTmaBoxExtent = 256;
/// Of a tensor's address and strides, and of a box's rows, in bytes.
constexpr int64_t kTmaGlobalAlignment = 16;
/// Of an unswizzled box in shared memory, in bytes.
constexpr int64_t kTmaSharedAlignment = 128;
constexpr int64_t kTensorMapBytes = 128;
constexpr int64_t kTensorMapAlignment = 64;

constexpr llvm::StringLiteral kDefaultArch = "sm_90a";

struct Arch {
  llvm::StringRef name;
  /// The compute capability times ten.
  unsigned version;
  /// The PTX ISA version to emit, times ten.
  unsigned ptxVersion;
  /// Per block, after opting in to more than 48 KiB.
  int64_t maxSharedBytes;
  bool hasFp8;
  bool hasTma;
  bool hasWgmma;
};

llvm::ArrayRef<Arch> getArchs();

/// Returns null for an unknown name.
const Arch *lookupArch(llvm::StringRef name);

/// The error for a name that lookupArch does not know. It lists the known ones.
std::string describeUnknownArch(llvm::StringRef name);

} // namespace croq

#endif // CROQ_TARGET_ARCH_H
