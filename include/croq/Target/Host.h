//===- Host.h - Host code generation ----------------------------*- C++ -*-===//

#ifndef CROQ_TARGET_HOST_H
#define CROQ_TARGET_HOST_H

#include "croq/Target/Arch.h"
#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace croq {

/// The device code of one `gpu.module`.
struct DeviceCode {
  std::string moduleName;
  std::string ptx;
  std::string cubin;
};

/// Lets LLVM generate and load code for this machine.
void initializeHostTarget();

/// Compiles the host code of a lowered module, for any processor of this
/// machine's family, and embeds `images`. An object that is not `forLibrary`
/// omits `croq_signatures`, so that several can be linked together.
mlir::FailureOr<std::string> emitHostObject(mlir::ModuleOp module,
                                            const Arch &arch,
                                            llvm::ArrayRef<DeviceCode> images,
                                            bool forLibrary);

/// Links `object` against the libCroqRuntime.so in `runtimeDirectory`. The
/// result names that library by its soname alone.
mlir::FailureOr<std::string>
linkSharedLibrary(mlir::Location loc, llvm::StringRef object,
                  llvm::StringRef runtimeDirectory);

/// Compiles the host code quickly, and leaves the images undefined.
mlir::FailureOr<std::string> emitJitObject(mlir::ModuleOp module);

} // namespace croq

#endif // CROQ_TARGET_HOST_H
