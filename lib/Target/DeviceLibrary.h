//===- DeviceLibrary.h - Linking device functions in C++ --------*- C++ -*-===//

#ifndef CROQ_LIB_TARGET_DEVICELIBRARY_H
#define CROQ_LIB_TARGET_DEVICELIBRARY_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/IR/Module.h"

namespace croq {

/// Links what `module`, the translation of `kernels`, reaches of `bitcode`.
mlir::LogicalResult linkDeviceLibrary(mlir::gpu::GPUModuleOp kernels,
                                      llvm::Module &module,
                                      llvm::StringRef bitcode);

} // namespace croq

#endif // CROQ_LIB_TARGET_DEVICELIBRARY_H
