//===- Commands.h - The commands of `croq` ----------------------*- C++ -*-===//

#ifndef CROQ_TOOLS_COMMANDS_H
#define CROQ_TOOLS_COMMANDS_H

#include "croq/Compiler/Compiler.h"
#include "croq/Tools/Arguments.h"

namespace croq {

enum class OutputKind {
  FromSuffix,
  Ptx,
  Cubin,
  Object,
  Shared,
  /// These two hold the file's C++ too.
  Executable,
  CppObject
};

struct BuildOptions {
  std::string output;
  OutputKind kind = OutputKind::FromSuffix;
  std::string runtimeDirectory;
  /// Empty for the output's name with the suffix `.h`.
  std::string header;
  /// Empty for none.
  std::string depfile;
  /// What an executable runs on.
  std::string device;
};

struct RunOptions {
  std::string device;
  /// Empty for the only function.
  std::string entry;
  ArgumentOptions arguments;
  /// NAME=FILE.npy, where NAME is a parameter or `return`.
  std::vector<std::string> saves;
  bool profile = false;
  /// These two are for a file with a C++ `main`.
  std::string runtimeDirectory;
  std::vector<std::string> programArguments;
};

/// Each command prints its errors. `input` is a path, or "-" for MLIR on
/// standard input.
mlir::LogicalResult checkCommand(llvm::StringRef input, CompileOptions options);
mlir::LogicalResult buildCommand(llvm::StringRef input, CompileOptions options,
                                 const BuildOptions &build);
mlir::LogicalResult runCommand(llvm::StringRef input, CompileOptions options,
                               const RunOptions &run);
mlir::LogicalResult preprocessCommand(llvm::StringRef input,
                                      const CompileOptions &options,
                                      llvm::StringRef output);

/// Writes a file that may be run, whole or not at all.
mlir::LogicalResult writeExecutable(llvm::StringRef path,
                                    llvm::StringRef content);

/// `dimensions` are NAME=EXTENT.
mlir::LogicalResult explainCommand(llvm::StringRef input,
                                   CompileOptions options,
                                   llvm::StringRef output,
                                   llvm::ArrayRef<std::string> dimensions);

/// Prints an error that is the fault of no source line.
mlir::LogicalResult reportError(const llvm::Twine &message);

/// How the errors that come from outside a Compilation are printed.
void setReportFormat(DiagnosticFormat format);

} // namespace croq

#endif // CROQ_TOOLS_COMMANDS_H
