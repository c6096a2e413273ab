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

struct PreprocessedSource {
  /// Ends with a token of kind `End`.
  std::vector<Token> tokens;
  /// The starts of names that `#pragma croq intrinsic` registers.
  std::vector<std::string> intrinsicPrefixes;
};

/// Runs the directives of the main file of `sourceMgr` and expands its macros.
mlir::FailureOr<PreprocessedSource>
preprocess(llvm::SourceMgr &sourceMgr, const ImportOptions &options,
           Diagnostics &diags, llvm::BumpPtrAllocator &allocator);

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_PREPROCESSOR_H
