//===- Import.h - Translate .co source to MLIR ------------------*- C++ -*-===//
//
// The entry point of the front end.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_FRONTEND_IMPORT_H
#define CROQ_FRONTEND_IMPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <string>
#include <vector>

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace croq {

struct ImportOptions {
  /// Predefined macros, each as NAME or NAME=VALUE.
  std::vector<std::string> defines;
  /// Directories searched for `#include "file"`, after the includer's own.
  std::vector<std::string> includeDirs;
};

/// Translates the main file of `sourceMgr` to a verified module in the
/// `tileflow` dialect, loading the dialects it needs. Errors go to the
/// context's diagnostic engine and give a null result. Included files are added
/// to `sourceMgr`, so that a SourceMgrDiagnosticHandler can quote them.
mlir::OwningOpRef<mlir::ModuleOp> importCo(llvm::SourceMgr &sourceMgr,
                                           mlir::MLIRContext *context,
                                           const ImportOptions &options);

/// The same, but an error in a function only leaves that function out, and
/// clears `isComplete`.
mlir::OwningOpRef<mlir::ModuleOp>
importCoFunctions(llvm::SourceMgr &sourceMgr, mlir::MLIRContext *context,
                  const ImportOptions &options, bool &isComplete);

} // namespace croq

#endif // CROQ_FRONTEND_IMPORT_H
