//===- Kernel.h - A decoded kernel ------------------------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_KERNEL_H
#define CROQ_LIB_SIMULATOR_KERNEL_H

#include "GlobalMemory.h"
#include "Syntax.h"

#include <functional>

namespace croq::sim {

class Warp;

/// A register, or a row of the kernel's constants. Register 0 is the sink `_`.
struct Operand {
  uint32_t slot = 0;
  bool isConstant = false;
};

struct Predicate {
  enum : uint32_t { False, Sink, Carry, FirstDeclared };
  uint32_t slot = Sink;
  LaneMask inversion = 0;

  static constexpr Predicate constant(bool value) {
    return {False, value ? allLanes : 0};
  }
};

struct Address {
  Space space;
  Operand base;
  uint64_t offset;
  bool reachesCluster = false; ///< It may be in another block's shared memory.
};

/// Executes an instruction for the given lanes, of which there is at least one.
using Action = std::function<void(Warp &, LaneMask)>;

struct Instruction {
  Action action; ///< Empty for a direct branch.
  Predicate guard = Predicate::constant(true);
  uint32_t label = 0;    ///< Where a direct branch goes.
  bool isCopy = false;   ///< A `mov` from one register to another.
  bool isRepack = false; ///< A `mov` that packs or unpacks a vector.
  /// Registers, other than the accumulators of a `wgmma`.
  std::vector<uint32_t> reads, writes;
  const syntax::Statement *statement = nullptr;
};

struct ThreadPosition {
  syntax::Extents thread, blockSize, block, gridSize;
  syntax::Extents cluster, clusterCounts, blockInCluster, clusterSize;
  uint32_t rank;
  uint32_t index; ///< Of the thread in its block.
  uint32_t dynamicSharedBytes;
  uint64_t gridWorkspace;
};

using SpecialRegister = std::function<uint64_t(const ThreadPosition &)>;

/// Empty if `name` is not a special register with a fixed value.
SpecialRegister findSpecialRegister(std::string_view name);

struct Symbol {
  Space space;
  uint64_t address;
  uint64_t bytes;
};

/// A parsed module, with its global and constant variables in place.
struct Module {
  Module(std::string ptx, GlobalMemory &memory);
  Module(const Module &) = delete;
  Module &operator=(const Module &) = delete;

  const std::string text;
  const syntax::Module syntax;
  std::map<std::string_view, Symbol> symbols;
  std::vector<uint8_t> constants;
};

/// As on the hardware, the system keeps the first kilobyte of shared memory.
constexpr uint32_t sharedStart = 1024;

/// A `shared::cluster` address has its block's rank, plus 1, in its top byte.
/// With 0 there, it is in the block that uses it.
constexpr unsigned rankShift = 24;
constexpr uint32_t dropRank(uint32_t address) {
  return address & lowBits(rankShift);
}
constexpr uint32_t mapToRank(uint32_t address, unsigned rank) {
  return dropRank(address) | (rank + 1) << rankShift;
}
constexpr std::optional<uint64_t> getMappedRank(uint64_t address) {
  if (address >> rankShift == 0)
    return std::nullopt;
  return (address >> rankShift) - 1;
}

struct Kernel {
  std::string name;
  const Module *module = nullptr;
  syntax::LaunchBounds bounds;

  /// With every call inlined.
  std::vector<Instruction> code;
  std::vector<uint32_t> labels; ///< Positions in the code.
  std::vector<Lanes> constants;
  std::vector<std::pair<uint32_t, SpecialRegister>> specialRegisters;
  uint32_t registerCount = 1;
  uint32_t predicateCount = Predicate::FirstDeclared;

  std::vector<Symbol> parameters;
  uint64_t parameterBytes = 0;
  uint64_t localBytes = 0;
  uint64_t dynamicSharedStart = sharedStart;

  /// Null if no `.loc` covers the statement.
  const std::string *findSourceFile(const syntax::Statement &statement) const;
  /// Such as "'bar.sync' at PTX line 40 (gemm.co:12:3)".
  std::string describe(const Instruction &instruction) const;
};

std::unique_ptr<Kernel> buildKernel(const Module &module,
                                    std::string_view name);

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_KERNEL_H
