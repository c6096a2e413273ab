//===- Profile.h - What each line of source costs ---------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_PROFILE_H
#define CROQ_LIB_SIMULATOR_PROFILE_H

#include "BlockMemory.h"

namespace croq::sim {

/// Sums over launches. One host thread uses it at a time.
class Profile {
public:
  void startLaunch(const Kernel &kernel);

  /// Collects the accesses of the instruction that a warp is executing.
  void observe(const Access &access) { accesses.push_back(access); }
  /// For the accesses of work that completes between instructions.
  void discardAccesses() { accesses.clear(); }
  /// Counts an instruction with the accesses that it has made.
  void finish(const Instruction &instruction);
  /// Counts one that makes none.
  void count(const Instruction &instruction) {
    ++getCounts(instruction).instructions;
  }

  /// A table for each kernel, in the order of their first launches.
  std::string format() const;

private:
  struct Counts {
    uint64_t instructions = 0;
    uint64_t bytesRead = 0, bytesWritten = 0;
    uint64_t distinctBytes = 0, sectors = 0;
    uint64_t sharedRequests = 0, conflicts = 0;

    void add(const Counts &other);
    std::string format(const std::string &label) const;
  };

  struct KernelCounts {
    const Kernel *kernel;
    uint64_t launches;
    std::vector<Counts> byInstruction;

    std::string format() const;
  };

  Counts &getCounts(const Instruction &instruction) {
    return running->byInstruction[&instruction - running->kernel->code.data()];
  }
  void countSectors(Counts &counts);
  void countConflicts(Counts &counts);

  std::vector<KernelCounts> kernels;
  KernelCounts *running = nullptr;
  std::vector<Access> accesses;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_PROFILE_H
