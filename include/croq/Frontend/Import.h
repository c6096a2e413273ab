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

/// The C++ of a `.co` file, where each `__co__` function calls its entry.
struct CppSource {
  std::string text;
  std::vector<std::string> includeDirs;
  bool hasMain = false;
};

struct ImportOptions {
  /// Predefined macros, each as NAME or NAME=VALUE.
  std::vector<std::string> defines;
  /// Directories searched for `#include "file"`, after the includer's own.
  std::vector<std::string> includeDirs;
  /// If given, it receives the file's C++.
  CppSource *cpp = nullptr;
  /// If given, it gets a line for each name that is declared, with its type.
  llvm::raw_ostream *types = nullptr;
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

/// The main file with the files that it includes in place, and with the macros
/// in `__co__` functions expanded. It compiles as the original does.
mlir::FailureOr<std::string> preprocessCo(llvm::SourceMgr &sourceMgr,
                                          mlir::MLIRContext *context,
                                          const ImportOptions &options);

} // namespace croq

#endif // CROQ_FRONTEND_IMPORT_H
