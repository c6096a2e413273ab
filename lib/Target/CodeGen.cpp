//===- CodeGen.cpp - What device and host code generation share -----------===//

#include "CodeGen.h"
#include "ReduceStrength.h"
#include "UnrollArrayLoops.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Passes/PassBuilder.h"

using namespace mlir;

std::unique_ptr<llvm::Module>
croq::translateForMachine(Operation *module, llvm::TargetMachine &machine,
                          llvm::LLVMContext &context) {
  DialectRegistry registry;
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  module->getContext()->appendDialectRegistry(registry);

  // Default alignments are fixed during translation, so it needs the layout.
  Builder builder(module);
  module->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                  builder.getStringAttr(
                      machine.createDataLayout().getStringRepresentation()));
  module->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                  builder.getStringAttr(machine.getTargetTriple().str()));
  return translateModuleToLLVMIR(module, context, "croq");
}

void croq::runLLVMPasses(llvm::Module &module, llvm::TargetMachine &machine,
                         StringRef pipeline) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  registerReduceStrength(builder);
  registerUnrollArrayLoops(builder);

  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

namespace {
/// Without a handler, LLVM prints its errors and exits.
struct DiagnosticForwarder : llvm::DiagnosticHandler {
  explicit DiagnosticForwarder(Location loc) : loc(loc) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo &info) override {
    bool isError = info.getSeverity() == llvm::DS_Error;
    if (!isError && info.getSeverity() != llvm::DS_Warning)
      return true;
    std::string message;
    llvm::raw_string_ostream os(message);
    llvm::DiagnosticPrinterRawOStream printer(os);
    info.print(printer);
    (isError ? emitError(loc) : emitWarning(loc)) << message;
    return true;
  }

  Location loc;
};
} // namespace

FailureOr<std::string> croq::emitMachineCode(Location loc, llvm::Module &module,
                                             llvm::TargetMachine &machine,
                                             llvm::CodeGenFileType type) {
  llvm::LLVMContext &context = module.getContext();
  context.setDiagnosticHandler(std::make_unique<DiagnosticForwarder>(loc));

  SmallString<0> code;
  llvm::raw_svector_ostream os(code);
  {
    // Some of the output is flushed only when the passes are destroyed.
    llvm::legacy::PassManager passes;
    passes.add(
        new llvm::TargetLibraryInfoWrapperPass(machine.getTargetTriple()));
    if (machine.addPassesToEmitFile(passes, os, nullptr, type))
      return emitError(loc, "LLVM cannot emit code for ")
             << machine.getTargetTriple().str();
    passes.run(module);
  }
  if (context.getDiagHandlerPtr()->HasErrors)
    return failure();
  return std::string(code);
}
