//===- RegisterFences.h - What wgmma.fence orders ---------------*- C++ -*-===//
//
// A `wgmma.fence` must stand between an access to a register and a `wgmma` that
// uses it. PTX registers are virtual, so a `mov` is no access: it passes on
// what has happened to its source.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_SIMULATOR_SANITIZER_REGISTERFENCES_H
#define CROQ_LIB_SIMULATOR_SANITIZER_REGISTERFENCES_H

#include "../Kernel.h"

#include <span>

namespace croq::sim {

/// For one warp. It sees nothing before the first fence.
class RegisterFences {
public:
  void reset() { uses.clear(); }
  void fence(size_t registerCount) {
    uses.resize(registerCount);
    ++epoch;
  }

  bool isActive() const { return !uses.empty(); }
  void observe(const Instruction &instruction);

  /// An instruction since the last fence that a `wgmma` conflicts with, if any.
  const Instruction *findUnfenced(std::span<const Operand> sums,
                                  std::span<const Operand> inputs) const;

private:
  struct Use {
    uint64_t epoch = 0;
    const Instruction *instruction = nullptr;
  };
  struct Uses {
    Use read, write;
  };

  std::vector<Uses> uses;
  uint64_t epoch = 0;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_SANITIZER_REGISTERFENCES_H
