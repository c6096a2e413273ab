//===- UnrollArrayLoops.h - Keep small arrays in registers ------*- C++ -*-===//

#ifndef LIB_TARGET_UNROLLARRAYLOOPS_H
#define LIB_TARGET_UNROLLARRAYLOOPS_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace croq {

/// Adds the LLVM function pass `croq-unroll-array-loops`. An array stays in
/// registers only if every index into it is constant, so the pass marks for
/// full unrolling each constant-trip loop that walks an array small enough.
void registerUnrollArrayLoops(llvm::PassBuilder &builder);

} // namespace croq

#endif // LIB_TARGET_UNROLLARRAYLOOPS_H
