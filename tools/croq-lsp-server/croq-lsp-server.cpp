//===- croq-lsp-server.cpp - A language server for tileflow IR ------------===//

#include "croq/InitAll.h"
#include "croq/Systolic/TransformExtension.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  croq::registerAllDialects(registry);
  croq::systolic::registerTransformExtension(registry);
  return llvm::failed(mlir::MlirLspServerMain(argc, argv, registry));
}
