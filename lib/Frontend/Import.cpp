//===- Import.cpp - Translate .co source to MLIR --------------------------===//

#include "croq/Frontend/Import.h"

#include "CppSource.h"
#include "IRGen.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"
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
static CppInterface emitFunction(ModuleOp module,
                                 const ast::TranslationUnit &unit,
                                 const ast::Function &function,
                                 const ImportOptions &options,
                                 Diagnostics &diags) {
  diags.startFunction();
  IRGen generator(module, unit, diags);
  generator.typeDump = options.types;
  generator.emitFunction(function);
  if (!diags.hadErrorInFunction())
    return {&function, generator.getFunction(), generator.deviceFunctions};
  generator.getFunction().erase();
  return {};
}

static void attachDeviceSource(ModuleOp module, const CppSource &cpp) {
  Builder builder(module);
  module->setAttr(tileflow::kDeviceSourceAttr, builder.getStringAttr(cpp.text));
  module->setAttr(
      tileflow::kIncludeDirsAttr,
      builder.getStrArrayAttr(llvm::to_vector_of<StringRef>(cpp.includeDirs)));
}

OwningOpRef<ModuleOp> croq::importCoFunctions(llvm::SourceMgr &sourceMgr,
                                              MLIRContext *context,
                                              const ImportOptions &options,
                                              bool &isComplete) {
  Diagnostics diags(sourceMgr, context);
  ast::TranslationUnit unit;
  FailureOr<PreprocessedSource> source =
      preprocess(sourceMgr, options, diags, unit.allocator);
  if (failed(source) || failed(parse(*source, diags, unit)))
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
  SmallVector<CppInterface> interfaces;
  for (const ast::Function &function : unit.functions) {
    const ast::Word &name = function.name;
    auto [previous, isNew] = defined.try_emplace(name.text, name.loc);
    if (!isNew)
      (void)diags.error(name.loc, "redefinition of '" + name.text + "'",
                        previous->second, "the previous definition is here");
    else if (!diags.isSaturated())
      interfaces.push_back(
          emitFunction(*module, unit, function, options, diags));
  }
  isComplete = !diags.hadError();
  if (failed(verify(*module)))
    return nullptr;
  bool callsCpp = llvm::any_of(interfaces, [](const CppInterface &interface) {
    return !interface.deviceFunctions.empty();
  });
  if (!isComplete || (!callsCpp && !options.cpp))
    return module;
  FailureOr<CppSource> cpp =
      writeCpp(sourceMgr, *source, options, diags, interfaces);
  if (failed(cpp))
    return nullptr;
  if (callsCpp)
    attachDeviceSource(*module, *cpp);
  if (options.cpp)
    *options.cpp = std::move(*cpp);
  return module;
}
