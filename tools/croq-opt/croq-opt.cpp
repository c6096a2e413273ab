//===- croq-opt.cpp - Run passes over MLIR --------------------------------===//

#include "croq/InitAll.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  croq::registerAllDialects(registry);
  croq::registerAllPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Croq pass driver\n", registry));
}
