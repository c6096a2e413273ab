//===- CompileModule.cpp - Compile IR that is already in memory -----------===//

#include "croq/Compiler/CompileModule.h"
#include "croq/Dialect/TileFlow/IR/TileFlowDialect.h"
#include "croq/Pipelines/Pipelines.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace croq;

std::unique_ptr<Compilation> croq::compileModule(ModuleOp module,
                                                 CompileOptions options,
                                                 raw_ostream &diagnostics) {
  if (failed(verify(module)))
    return nullptr;
  if (options.arch.empty() &&
      !module->hasAttr(tileflow::TileFlowDialect::ArchAttrHelper::getNameStr()))
    options.arch = options.defaultArch();

  // A Compilation has a context of its own, which knows only Croq's dialects.
  // No view is left at this stage.
  OwningOpRef<ModuleOp> lowered = module.clone();
  PassManager passes(lowered.get()->getName());
  buildPipeline(passes, Stage::NVGPU,
                {options.arch, !options.kernelsOnly, options.runtimeCheck,
                 options.fastMath});
  std::string bytecode;
  llvm::raw_string_ostream os(bytecode);
  if (failed(passes.run(*lowered)) || failed(writeBytecodeToFile(*lowered, os)))
    return nullptr;
  options.isMlir = true;
  return Compilation::create(
      llvm::MemoryBuffer::getMemBufferCopy(bytecode, "<module>"), options,
      diagnostics);
}
