//===- RegisterFences.cpp - What wgmma.fence orders -----------------------===//

#include "RegisterFences.h"

namespace croq::sim {

void RegisterFences::observe(const Instruction &instruction) {
  if (instruction.statement->name == "wgmma")
    return;
  bool isMove = instruction.statement->name == "mov";
  Use now{epoch, &instruction}, write = isMove ? Use() : now;
  for (uint32_t slot : instruction.reads) {
    if (!isMove)
      uses[slot].read = now;
    else if (uses[slot].write.epoch == epoch)
      write = uses[slot].write;
  }
  for (uint32_t slot : instruction.writes)
    uses[slot] = {{}, write};
}

const Instruction *
RegisterFences::findUnfenced(std::span<const Operand> sums,
                             std::span<const Operand> inputs) const {
  for (const Operand &input : inputs)
    if (!input.isConstant && uses[input.slot].write.epoch == epoch)
      return uses[input.slot].write.instruction;
  for (const Operand &sum : sums)
    for (const Use &use : {uses[sum.slot].write, uses[sum.slot].read})
      if (use.epoch == epoch)
        return use.instruction;
  return nullptr;
}

} // namespace croq::sim
