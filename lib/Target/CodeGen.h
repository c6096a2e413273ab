//===- CodeGen.h - What device and host code generation share ---*- C++ -*-===//

#ifndef LIB_TARGET_CODEGEN_H
#define LIB_TARGET_CODEGEN_H

#include "mlir/IR/Operation.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace croq {

/// Translates a module in the LLVM and NVVM dialects for `machine`.
std::unique_ptr<llvm::Module> translateForMachine(mlir::Operation *module,
                                                  llvm::TargetMachine &machine,
                                                  llvm::LLVMContext &context);

/// Runs a pipeline in the syntax of `opt -passes`.
void runLLVMPasses(llvm::Module &module, llvm::TargetMachine &machine,
                   llvm::StringRef pipeline);

/// Runs the back end. Its errors and warnings are reported at `loc`.
mlir::FailureOr<std::string> emitMachineCode(mlir::Location loc,
                                             llvm::Module &module,
                                             llvm::TargetMachine &machine,
                                             llvm::CodeGenFileType type);

} // namespace croq

#endif // LIB_TARGET_CODEGEN_H
