//===- DeviceLibrary.h - Linking device functions in C++ --------*- C++ -*-===//

#ifndef CROQ_LIB_TARGET_DEVICELIBRARY_H
#define CROQ_LIB_TARGET_DEVICELIBRARY_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace croq {

/// Links what `module` reaches of `bitcode`, which must then leave nothing
/// undefined that neither libdevice nor the driver has.
llvm::Error linkDeviceLibrary(llvm::Module &module, llvm::StringRef bitcode);

} // namespace croq

#endif // CROQ_LIB_TARGET_DEVICELIBRARY_H
