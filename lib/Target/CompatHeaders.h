//===- CompatHeaders.h - include/croq/Compat, on disk -----------*- C++ -*-===//
//
// The headers are built in, so that the compiler has them wherever it is linked
// or installed.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_TARGET_COMPATHEADERS_H
#define CROQ_LIB_TARGET_COMPATHEADERS_H

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

namespace croq {

/// Makes the directories above `path` too.
llvm::Error writeNewFile(const llvm::Twine &path, llvm::StringRef text);

/// Writes the headers as they are below `include`.
llvm::Error writeCompatHeaders(llvm::StringRef directory);

/// A directory in Croq's cache that holds the headers, and is for whatever the
/// program `clang` makes of them. Empty if the cache is off or not writable.
std::string getCachedCompatHeaders(llvm::StringRef clang);

} // namespace croq

#endif // CROQ_LIB_TARGET_COMPATHEADERS_H
