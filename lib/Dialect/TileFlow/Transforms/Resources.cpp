//===- Resources.cpp - What a block takes of a multiprocessor -------------===//

#include "Resources.h"

#include "croq/Analysis/TensorCores.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// What the driver keeps of a multiprocessor's shared memory for each block.
constexpr int64_t kReservedSharedBytes = 1024;

int64_t tileflow::countFragmentRegisters(Operation *root) {
  DenseSet<Value> seen;
  int64_t bytes = 0;
  root->walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (isFragment(operand) && seen.insert(operand).second &&
          operand.getDefiningOp<AllocOp>().getLayout())
        bytes += getFragmentLayout(operand).getSize(LayoutInput::Register) *
                 getSpanType(operand).getElementBytes();
  });
  return bytes / 4;
}

int64_t tileflow::countResidentBlocks(const Arch &arch, int64_t threads,
                                      int64_t fragmentRegisters,
                                      int64_t sharedBytes) {
  int64_t byRegisters = kMaxRegistersPerBlock /
                        (threads * (fragmentRegisters + kWorkingRegisters));
  int64_t byMemory = (arch.maxSharedBytes + kReservedSharedBytes) /
                     (sharedBytes + kReservedSharedBytes);
  return std::max<int64_t>(std::min(byRegisters, byMemory), 1);
}
