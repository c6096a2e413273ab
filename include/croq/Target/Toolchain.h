//===- Toolchain.h - External programs and files ----------------*- C++ -*-===//

#ifndef CROQ_TARGET_TOOLCHAIN_H
#define CROQ_TARGET_TOOLCHAIN_H

#include "mlir/IR/Location.h"
#include "llvm/Support/Error.h"

#include <string>

namespace croq {

/// Each of these is found when Croq is configured, and the environment variable
/// overrides it.
llvm::Expected<std::string> findPtxas();     ///< CROQ_PTXAS
llvm::Expected<std::string> findLibdevice(); ///< CROQ_LIBDEVICE
llvm::Expected<std::string> findCCompiler(); ///< CROQ_CC
llvm::Expected<std::string> findClang();     ///< CROQ_CLANG

/// Gives a program's input, or reports why not. It runs while the program
/// starts.
using InputMaker = llvm::function_ref<mlir::FailureOr<llvm::StringRef>()>;

/// Runs `program FILE -o FILE arguments...`, where the first file holds the
/// input and ends in `.inputSuffix`, and returns what the second then holds.
/// What the program prints becomes a warning or, if it fails, an error.
mlir::FailureOr<std::string>
runFileToFile(mlir::Location loc, llvm::Expected<std::string> program,
              llvm::ArrayRef<llvm::StringRef> arguments, InputMaker makeInput,
              llvm::StringRef inputSuffix);

/// Turns an LLVM error into a diagnostic.
mlir::LogicalResult emitError(mlir::Location loc, llvm::Error error);

} // namespace croq

#endif // CROQ_TARGET_TOOLCHAIN_H
