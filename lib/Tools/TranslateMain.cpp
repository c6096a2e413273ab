//===- TranslateMain.cpp - The command line of `croq-translate` -----------===//

#include "ImportFlags.h"
#include "croq/Compiler/Compiler.h"
#include "croq/Tools/Main.h"

#include "mlir/Tools/mlir-translate/MlirTranslateMain.h"
#include "mlir/Tools/mlir-translate/Translation.h"

using namespace mlir;

static LogicalResult mlirToPtx(const std::shared_ptr<llvm::SourceMgr> &sources,
                               raw_ostream &os, MLIRContext *) {
  croq::CompileOptions options;
  options.isMlir = true;
  options.kernelsOnly = true;
  auto compilation = croq::Compilation::create(
      llvm::MemoryBuffer::getMemBuffer(
          *sources->getMemoryBuffer(sources->getMainFileID())),
      options, llvm::errs());
  if (!compilation)
    return failure();
  FailureOr<std::string> ptx = compilation->emitPtx();
  if (succeeded(ptx))
    os << *ptx;
  return ptx;
}

int croq::croqTranslateMain(int argc, char **argv) {
  ImportFlags flags(llvm::cl::getGeneralCategory());
  TranslateToMLIRRegistration fromCo(
      "import-co", "Translate .co source to tileflow",
      [&](llvm::SourceMgr &sources,
          MLIRContext *context) -> OwningOpRef<Operation *> {
        context->printOpOnDiagnostic(false);
        return importCo(sources, context, flags.get());
      });
  TranslateRegistration toPtx("mlir-to-ptx", "Compile the kernels to PTX",
                              mlirToPtx);
  return failed(mlirTranslateMain(argc, argv, "Croq translation driver"))
             ? EXIT_FAILURE
             : EXIT_SUCCESS;
}
