//===- ReduceStrength.h - Counters for a loop's products --------*- C++ -*-===//

#ifndef LIB_TARGET_REDUCESTRENGTH_H
#define LIB_TARGET_REDUCESTRENGTH_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace croq {

/// Adds the LLVM function pass `croq-reduce-strength`. It replaces the 64-bit
/// products of a loop's index, and its quotients and remainders by constants,
/// with counters. Unlike LLVM's own pass, it leaves addresses alone: all the
/// accesses to an array share one counter, where a pointer for each would
/// crowd out the accumulators.
void registerReduceStrength(llvm::PassBuilder &builder);

} // namespace croq

#endif // LIB_TARGET_REDUCESTRENGTH_H
