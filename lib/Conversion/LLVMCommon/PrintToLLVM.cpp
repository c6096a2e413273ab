//===- PrintToLLVM.cpp - From tileflow.print to printf --------------------===//

#include "croq/Conversion/PrintToLLVM.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

SmallVector<Value>
croq::buildPrintfArguments(ImplicitLocOpBuilder &builder,
                           tileflow::PrintOp print, ValueRange values,
                           function_ref<Value(StringRef)> getString) {
  SmallVector<Value> arguments{getString(*print.getPrintfFormat())};
  for (Value value : values) {
    if (value.getType().isInteger(1)) {
      Value yes = getString("true"), no = getString("false");
      value = LLVM::SelectOp::create(builder, value, yes, no);
    }
    arguments.push_back(value);
  }
  return arguments;
}
