//===- Clang.h - Compiling the C++ of a .co file ----------------*- C++ -*-===//
//
// clang runs in its CUDA mode, with the headers of include/croq/Compat in place
// of a toolkit's. What it prints becomes diagnostics.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_TARGET_CLANG_H
#define CROQ_TARGET_CLANG_H

#include "croq/Target/Arch.h"
#include "mlir/IR/Location.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/Program.h"

#include <string>
#include <vector>

namespace croq {

/// One source's way through clang, in a temporary directory.
class ClangJob {
public:
  /// Errors with no place of their own are reported at `loc`. `flags` come last
  /// in every command.
  ClangJob(mlir::Location loc, llvm::ArrayRef<std::string> includeDirs,
           llvm::ArrayRef<std::string> flags);
  ClangJob(const ClangJob &) = delete;
  ~ClangJob();

  /// Gives the device functions as LLVM bitcode.
  mlir::FailureOr<std::string> compileForDevice(llvm::StringRef source,
                                                const Arch &arch);

  /// The compiler runs beside the caller, until `link`. The program opens
  /// `device`, if that is not empty.
  mlir::LogicalResult startForHost(llvm::StringRef source,
                                   llvm::StringRef device);
  /// Joins the host code with the object `kernels`, into an executable that
  /// finds the runtime in `runtimeDirectory`, or without one into an object.
  mlir::FailureOr<std::string>
  link(llvm::StringRef kernels,
       std::optional<llvm::StringRef> runtimeDirectory);

  /// The headers that clang read, other than the system's and Croq's.
  std::vector<std::string> getHeaders() const;

private:
  using Arguments = std::vector<std::string>;

  std::string getPath(const llvm::Twine &name) const;
  mlir::LogicalResult writeFile(const llvm::Twine &name, llvm::StringRef text);
  mlir::FailureOr<std::string> readFile(llvm::StringRef name);
  mlir::LogicalResult start(const Arguments &arguments);
  bool wait();
  mlir::LogicalResult report(bool hasSucceeded);

  Arguments getCompilerArguments() const;
  void findPrecompiledHeader();
  mlir::LogicalResult startCompiler();
  mlir::LogicalResult startCompiling(llvm::StringRef source,
                                     Arguments arguments);
  mlir::LogicalResult finishCompiling();

  mlir::Location loc;
  Arguments includeDirs, flags;
  /// The flags that choose the host or a device.
  Arguments mode;
  std::string clang;
  llvm::SmallString<128> directory;
  /// The directory of Croq's headers, and their precompiled form if it is used.
  std::string headers, precompiled;
  std::optional<llvm::sys::ProcessInfo> process;
};

} // namespace croq

#endif // CROQ_TARGET_CLANG_H
