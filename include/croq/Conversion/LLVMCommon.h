//===- LLVMCommon.h - What host and kernel lowering share -------*- C++ -*-===//

#ifndef CROQ_CONVERSION_LLVMCOMMON_H
#define CROQ_CONVERSION_LLVMCOMMON_H

#include "croq/Dialect/TileFlow/IR/TileFlowOps.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace croq {

/// Lowers `affine` and `scf` to branches, keeping loop annotations, and expands
/// the arithmetic that LLVM lacks.
mlir::LogicalResult lowerStructuredOps(mlir::Operation *root);

/// Patterns for `arith`, `math`, `cf`, `memref` and `ub`. A target overrides
/// them with a benefit above kScalarBenefit.
void populateScalarToLLVMPatterns(const mlir::LLVMTypeConverter &converter,
                                  mlir::RewritePatternSet &patterns);
constexpr unsigned kScalarBenefit = 2;

/// Converts all that is in `root`, or fails at what `patterns` cannot convert.
/// Then it removes the casts between types, and moves each allocation of a
/// fixed size to its function's entry.
mlir::LogicalResult convertToLLVM(mlir::Operation *root,
                                  mlir::ConversionTarget &target,
                                  mlir::RewritePatternSet &&patterns);

/// Leaves each `gpu.module` alone: it is lowered by itself, if it is needed.
void skipKernels(mlir::ConversionTarget &target);

/// A cast that convertToLLVM removes.
mlir::Value buildCast(mlir::ImplicitLocOpBuilder &builder, mlir::Type type,
                      mlir::Value value);

/// The checks of `kernel`, in the order of their message numbers.
llvm::SmallVector<tileflow::AssertOp>
getDeviceChecks(mlir::gpu::GPUFuncOp kernel);

} // namespace croq

#endif // CROQ_CONVERSION_LLVMCOMMON_H
