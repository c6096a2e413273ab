//===- Preprocessor.h - Directives and includes -----------------*- C++ -*-===//

#ifndef CROQ_LIB_FRONTEND_PREPROCESSOR_H
#define CROQ_LIB_FRONTEND_PREPROCESSOR_H

#include "Lexer.h"

#include "llvm/Support/Allocator.h"

#include <vector>

namespace croq {
struct ImportOptions;
} // namespace croq

namespace croq::frontend {

/// A `#pragma croq intrinsic`.
struct Intrinsic {
  /// The start of the names that it registers.
  std::string prefix;
  /// That of the token after it.
  size_t position;
};

struct PreprocessedSource {
  /// Ends with a token of kind `End`.
  std::vector<Token> tokens;
  std::vector<Intrinsic> intrinsics;
  /// The operand of each `#include` that `#pragma once` made empty.
  std::vector<llvm::SMLoc> repeatedIncludes;
};

/// Any other line that starts with `#` goes on to the parser, since `#x` is
/// also an expression.
bool isDirective(llvm::ArrayRef<Token> line);

/// Runs the directives of the main file of `sourceMgr` and expands its macros.
mlir::FailureOr<PreprocessedSource>
preprocess(llvm::SourceMgr &sourceMgr, const ImportOptions &options,
           Diagnostics &diags, llvm::BumpPtrAllocator &allocator);

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_PREPROCESSOR_H
