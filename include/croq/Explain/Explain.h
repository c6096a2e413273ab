//===- Explain.h - A page about what the compiler did -----------*- C++ -*-===//

#ifndef CROQ_EXPLAIN_EXPLAIN_H
#define CROQ_EXPLAIN_EXPLAIN_H

#include "croq/Compiler/Compiler.h"

namespace croq {

/// Compiles a program's fast variant, and returns a self-contained HTML page
/// about it. `sizes` gives the pictures values for symbolic extents and integer
/// parameters; the rest are chosen.
mlir::FailureOr<std::string> explain(std::unique_ptr<llvm::MemoryBuffer> source,
                                     CompileOptions options,
                                     const llvm::StringMap<int64_t> &sizes,
                                     llvm::raw_ostream &diagnostics);

} // namespace croq

#endif // CROQ_EXPLAIN_EXPLAIN_H
