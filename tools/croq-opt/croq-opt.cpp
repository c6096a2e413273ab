//===- croq-opt.cpp - Run passes over MLIR --------------------------------===//

#include "croq/Compiler/ReadMLIR.h"
#include "croq/InitAll.h"
#include "croq/Systolic/TransformExtension.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;

static LogicalResult screen(const llvm::MemoryBuffer &input,
                            const DialectRegistry &registry) {
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  llvm::SourceMgr sourceMgr;
  sourceMgr.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(input), {});
  SourceMgrDiagnosticHandler handler(sourceMgr, &context);
  return croq::screenMLIR(sourceMgr, &context);
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  croq::registerAllDialects(registry);
  croq::registerAllPasses();
  croq::systolic::registerTransformExtension(registry);
  croq::systolic::registerInterpreterPasses();
  auto [inputName, outputName] =
      registerAndParseCLIOptions(argc, argv, "Croq pass driver\n", registry);
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(
        MlirOptMain(argc, argv, inputName, outputName, registry));

  llvm::InitLLVM init(argc, argv);
  std::string cause;
  auto input = openInputFile(inputName, &cause);
  auto output = input ? openOutputFile(outputName, &cause) : nullptr;
  if (!output) {
    llvm::errs() << "error: " << cause << "\n";
    return EXIT_FAILURE;
  }
  if (failed(screen(*input, registry)) ||
      failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return EXIT_FAILURE;
  output->keep();
  return EXIT_SUCCESS;
}
