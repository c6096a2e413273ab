//===- Rewriter.h - The source, with other text for functions ---*- C++ -*-===//

#ifndef CROQ_LIB_FRONTEND_REWRITER_H
#define CROQ_LIB_FRONTEND_REWRITER_H

#include "Preprocessor.h"

namespace croq::frontend {

/// Gives the text for the `__co__` function with these tokens.
using FunctionWriter = llvm::function_ref<std::string(llvm::ArrayRef<Token>)>;

enum class RewriteAs { Cpp, Co };

/// Writes the main file as one text, with the files that it includes in place
/// and each `__co__` function replaced. The rest keeps its directives, since
/// the C++ compiler knows macros that the front end does not. As C++, the text
/// also has each character at its original line and column.
mlir::FailureOr<std::string> rewriteSource(llvm::SourceMgr &sourceMgr,
                                           const PreprocessedSource &source,
                                           Diagnostics &diags, RewriteAs mode,
                                           FunctionWriter writeFunction);

/// A `#define` for each NAME or NAME=VALUE.
std::string writeDefinitions(llvm::ArrayRef<std::string> defines);

/// Starts a new line that C++ takes for that of `loc`, up to its column.
std::string writeLineMarker(mlir::Location loc);

/// A C++ string literal.
std::string quoteForCpp(llvm::StringRef text);

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_REWRITER_H
