//===- Import.cpp - Translate .co source to MLIR --------------------------===//

#include "croq/Frontend/Import.h"

#include "IRGen.h"
#include "croq/Frontend/Parse.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using tileflow::TileFlowDialect;

OwningOpRef<ModuleOp> croq::importCo(llvm::SourceMgr &sourceMgr,
                                     MLIRContext *context,
                                     const ImportOptions &options) {
  bool isComplete = true;
  OwningOpRef<ModuleOp> module =
      importCoFunctions(sourceMgr, context, options, isComplete);
  return isComplete ? std::move(module) : nullptr;
}

/// Takes back what was emitted if the function has an error.
static void emitFunction(ModuleOp module, const ast::TranslationUnit &unit,
                         const ast::Function &function, Diagnostics &diags) {
  diags.startFunction();
  IRGen(module, unit, diags).emitFunction(function);
  if (diags.hadErrorInFunction())
    for (func::FuncOp emitted :
         llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      if (emitted.getName() == function.name.text)
        emitted.erase();
}

OwningOpRef<ModuleOp> croq::importCoFunctions(llvm::SourceMgr &sourceMgr,
                                              MLIRContext *context,
                                              const ImportOptions &options,
                                              bool &isComplete) {
  Diagnostics diags(sourceMgr, context);
  ast::TranslationUnit unit;
  if (failed(parse(sourceMgr, options, diags, unit)))
    return nullptr;

  context->loadDialect<TileFlowDialect, func::FuncDialect, math::MathDialect,
                       memref::MemRefDialect, scf::SCFDialect>();
  const char *start =
      sourceMgr.getMemoryBuffer(sourceMgr.getMainFileID())->getBufferStart();
  OwningOpRef<ModuleOp> module =
      ModuleOp::create(diags.getLocation({SMLoc::getFromPointer(start)}));
  context->getLoadedDialect<TileFlowDialect>()->getVersionAttrHelper().setAttr(
      *module, Builder(context).getI64IntegerAttr(TileFlowDialect::kVersion));

  if (unit.functions.empty())
    mlir::emitWarning(module->getLoc(),
                      "this file defines no '__co__' function");

  llvm::StringMap<SourceLoc> defined;
  for (const ast::Function &function : unit.functions) {
    const ast::Word &name = function.name;
    auto [previous, isNew] = defined.try_emplace(name.text, name.loc);
    if (!isNew)
      (void)diags.error(name.loc, "redefinition of '" + name.text + "'",
                        previous->second, "the previous definition is here");
    else if (!diags.isSaturated())
      emitFunction(*module, unit, function, diags);
  }
  isComplete = !diags.hadError();
  if (failed(verify(*module)))
    return nullptr;
  return module;
}
