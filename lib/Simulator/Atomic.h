//===- Atomic.h - Read-modify-write operations ------------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_ATOMIC_H
#define CROQ_LIB_SIMULATOR_ATOMIC_H

#include "Types.h"

namespace croq::sim {

/// The operation of an `atom`, a `red` or a bulk reduction.
struct Atomic {
  enum Op : uint8_t { Add, Min, Max, And, Or, Xor, Inc, Dec, Exch, Cas };
  Op op;
  Type type;
  bool flushesSubnormals = false;

  static std::optional<Op> parseOp(std::string_view name);

  uint64_t combine(uint64_t old, uint64_t operand,
                   uint64_t replacement = 0) const;

  struct Outcome {
    uint64_t old;
    bool changed;
  };
  /// Atomic across host threads. `replacement` is for Cas.
  Outcome apply(uint8_t *target, uint64_t operand,
                uint64_t replacement = 0) const;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_ATOMIC_H
