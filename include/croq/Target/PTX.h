//===- PTX.h - Device code generation ---------------------------*- C++ -*-===//

#ifndef CROQ_TARGET_PTX_H
#define CROQ_TARGET_PTX_H

#include "croq/Target/Arch.h"
#include "croq/Target/Toolchain.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include <string>

namespace croq {

struct PtxOptions {
  const Arch &arch;
  /// Whether instructions name their source lines.
  bool lineInfo = false;
  /// The bitcode of the C++ functions that kernels call, if any.
  llvm::StringRef deviceLibrary = {};
  /// Whether ptxas reports each kernel's resources too.
  bool isVerbose = false;
};

/// Compiles a module in the LLVM and NVVM dialects.
mlir::FailureOr<std::string> translateToPtx(mlir::gpu::GPUModuleOp module,
                                            const PtxOptions &options);

/// Runs ptxas. Its spill warnings and performance notices are reported at
/// `loc`.
mlir::FailureOr<std::string> assemblePtx(mlir::Location loc, InputMaker makePtx,
                                         const PtxOptions &options);

} // namespace croq

#endif // CROQ_TARGET_PTX_H
