//===- FuzzParser.cpp - Fuzz the .co parser -------------------------------===//
//
// What parses goes on to IR generation and the verifiers. These are not
// instrumented, but keep their assertions.
//
//===----------------------------------------------------------------------===//

#include "FuzzSource.h"
#include "croq/Frontend/Import.h"

using namespace croq;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  return fuzzSource(
      data, size, [](llvm::SourceMgr &sourceMgr, mlir::MLIRContext *context) {
        return mlir::success(bool(importCo(sourceMgr, context, {})));
      });
}
