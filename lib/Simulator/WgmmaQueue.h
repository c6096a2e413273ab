//===- WgmmaQueue.h - A warp's wgmma operations in flight -------*- C++ -*-===//
//
// An operation reads shared memory as late as it may, and its results reach
// the registers only at the wait. PTX registers are virtual, and ptxas
// coalesces moves, so a `mov` passes a pending result on. One that repacks
// its halves completes the operations early. Any other use is an error.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_SIMULATOR_WGMMAQUEUE_H
#define CROQ_LIB_SIMULATOR_WGMMAQUEUE_H

#include "BlockMemory.h"
#include "Fragments.h"

#include <deque>

namespace croq::sim {

struct WgmmaForm {
  MatrixShape shape; ///< Of one warp.
  Type aType, bType, sumType;
  bool transposesA = false, transposesB = false;
  bool negates = false, saturates = false;
  std::vector<Operand> sums;
};

struct WgmmaInputs {
  Fragment a; ///< Empty if A is in shared memory.
  uint64_t aDescriptor = 0, bDescriptor = 0;
  bool accumulates = true;
};

class WgmmaQueue {
public:
  WgmmaQueue(BlockMemory &memory, std::vector<Lanes> &registers, unsigned warp)
      : memory(memory), registers(registers), warp(warp) {}

  void reset();
  void fence() { isFenced = true; }
  void issue(const WgmmaForm &form, WgmmaInputs inputs,
             const Instruction &origin);
  /// Visits each 16 bytes of shared memory that an operation would read.
  void forEachChunk(const WgmmaForm &form, const WgmmaInputs &inputs,
                    const std::function<void(const uint8_t *)> &fn) const;
  void commit() { ++openGroup; }
  uint64_t getCommittedGroups() const { return openGroup; }

  /// Lets the operations of the groups before `end` read their operands.
  void compute(uint64_t end);
  /// Writes the results of the groups before `end` to the registers.
  void retire(uint64_t end);

  bool hasPendingRegisters() const { return !watched.empty(); }
  /// Sees each instruction while there are pending registers.
  void observe(const Instruction &instruction, bool isWholeWarp);

private:
  /// One register of the result of an operation. Operations count from 1.
  struct Result {
    uint64_t operation = 0;
    uint32_t index = 0;
  };

  struct Operation {
    const WgmmaForm *form;
    const Instruction *origin;
    WgmmaInputs inputs;
    uint64_t group;
    Fragment sums;
    std::vector<Result> awaited; ///< Sums that earlier operations supply.
    bool isComputed = false;
  };

  const Lanes &getValue(Result result) const {
    return operations[result.operation - firstOperation].sums[result.index];
  }
  void setPending(uint32_t slot, Result result);
  void collectSums(Operation &operation, uint64_t end);
  void compute(Operation &operation);

  BlockMemory &memory;
  std::vector<Lanes> &registers;
  unsigned warp;
  std::deque<Operation> operations;
  uint64_t firstOperation = 1;
  uint64_t openGroup = 0;
  bool isFenced = false;
  std::vector<Result> pending;   ///< By register.
  std::vector<uint32_t> watched; ///< Includes each pending register.
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_WGMMAQUEUE_H
