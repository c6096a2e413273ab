//===- Header.h - The C++ header of compiled functions ----------*- C++ -*-===//

#ifndef CROQ_TARGET_HEADER_H
#define CROQ_TARGET_HEADER_H

#include "croq/Target/Signature.h"

namespace croq {

/// How every header starts.
constexpr llvm::StringLiteral kHeaderBanner =
    "// Written by croq build. Do not edit.";

/// Prints a typed wrapper, in `croq::kernels`, around each function's entry.
void printHeader(const Signatures &signatures, llvm::raw_ostream &os);

} // namespace croq

#endif // CROQ_TARGET_HEADER_H
