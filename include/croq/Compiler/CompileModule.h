//===- CompileModule.h - Compile IR that is already in memory ---*- C++ -*-===//

#ifndef CROQ_COMPILER_COMPILEMODULE_H
#define CROQ_COMPILER_COMPILEMODULE_H

#include "croq/Compiler/Compiler.h"

namespace croq {

/// As Compilation::create, for a module from any stage, which is left as it is
/// and may use other dialects' view types. Its context must have the dialects
/// of `registerAllDialects`, and gets the errors of the checks. Later errors go
/// to `diagnostics`.
std::unique_ptr<Compilation> compileModule(mlir::ModuleOp module,
                                           CompileOptions options,
                                           llvm::raw_ostream &diagnostics);

} // namespace croq

#endif // CROQ_COMPILER_COMPILEMODULE_H
