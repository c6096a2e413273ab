//===- KernelsToNVVM.h - The parts of the pass ------------------*- C++ -*-===//

#ifndef LIB_CONVERSION_KERNELSTONVVM_KERNELSTONVVM_H
#define LIB_CONVERSION_KERNELSTONVVM_KERNELSTONVVM_H

#include "croq/Conversion/LLVMCommon.h"
#include "croq/Target/Arch.h"

namespace croq {

/// Replaces `kernel` with an `llvm.func` that takes what croqLaunch passes, and
/// its checks with code that writes the fault record.
mlir::LogicalResult lowerKernelABI(mlir::gpu::GPUFuncOp kernel,
                                   const mlir::LLVMTypeConverter &converter);

/// Replaces each `tileflow.print` with a call of the driver's `vprintf`.
mlir::LogicalResult lowerPrints(mlir::gpu::GPUModuleOp module,
                                const mlir::LLVMTypeConverter &converter);

/// Replaces `tileflow.call` and `tileflow.asm`, and declares the callees.
mlir::LogicalResult lowerForeignCode(mlir::gpu::GPUModuleOp module);

/// Patterns for the arithmetic that has an instruction of its own.
void populateDeviceMathPatterns(const mlir::LLVMTypeConverter &converter,
                                mlir::RewritePatternSet &patterns,
                                mlir::PatternBenefit benefit);

} // namespace croq

#endif // LIB_CONVERSION_KERNELSTONVVM_KERNELSTONVVM_H
