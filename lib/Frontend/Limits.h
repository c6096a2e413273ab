//===- Limits.h - Bounds on the size of the input ---------------*- C++ -*-===//
//
// Input past these limits is refused, so that nothing overflows the stack or
// takes unbounded time. docs/language.md lists them.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_FRONTEND_LIMITS_H
#define CROQ_LIB_FRONTEND_LIMITS_H

#include <cstddef>

namespace croq::frontend {

/// Bytes of source text, counting a file each time that it is included.
constexpr size_t kMaxSourceBytes = size_t{4} << 20;
constexpr unsigned kMaxIncludeDepth = 64;
constexpr unsigned kMaxIncludes = 4096;
/// Macros that are being expanded inside one another.
constexpr unsigned kMaxMacroDepth = 256;
/// Bytes of text that macro expansion may handle in all.
constexpr size_t kMaxMacroBytes = size_t{4} << 20;
/// Statements and brackets inside one another.
constexpr unsigned kMaxNesting = 256;
/// Height of an expression's tree; a sum of n terms has height n.
constexpr unsigned kMaxExprHeight = 1024;
/// Members of a shape or tuple.
constexpr unsigned kMaxTupleSize = 32;
/// Each call is compared with each `#pragma croq intrinsic`.
constexpr size_t kMaxIntrinsics = 256;

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_LIMITS_H
