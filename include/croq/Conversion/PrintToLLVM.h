//===- PrintToLLVM.h - From tileflow.print to printf ------------*- C++ -*-===//

#ifndef CROQ_CONVERSION_PRINTTOLLVM_H
#define CROQ_CONVERSION_PRINTTOLLVM_H

#include "croq/Dialect/TileFlow/IR/KernelOps.h"

namespace croq {

/// The format for printf, then its values, each of 8 bytes. `values` are those
/// of `print`, converted; `getString` gives the address of a constant.
llvm::SmallVector<mlir::Value> buildPrintfArguments(
    mlir::ImplicitLocOpBuilder &builder, tileflow::PrintOp print,
    mlir::ValueRange values,
    llvm::function_ref<mlir::Value(llvm::StringRef)> getString);

} // namespace croq

#endif // CROQ_CONVERSION_PRINTTOLLVM_H
