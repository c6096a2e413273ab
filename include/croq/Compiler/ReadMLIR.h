//===- ReadMLIR.h - MLIR as input -------------------------------*- C++ -*-===//

#ifndef CROQ_COMPILER_READMLIR_H
#define CROQ_COMPILER_READMLIR_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SourceMgr.h"

namespace croq {

/// Parses and verifies the main file, which holds text or bytecode.
mlir::OwningOpRef<mlir::ModuleOp> readMLIR(llvm::SourceMgr &sourceMgr,
                                           mlir::MLIRContext *context,
                                           bool screen = true);

/// Reports a main file that would crash MLIR's readers, and leaves other errors
/// to them. `readMLIR` starts with this if asked to `screen`.
mlir::LogicalResult screenMLIR(llvm::SourceMgr &sourceMgr,
                               mlir::MLIRContext *context);

} // namespace croq

#endif // CROQ_COMPILER_READMLIR_H
