//===- FuzzPreprocessor.cpp - Fuzz the lexer and the preprocessor ---------===//

#include "FuzzSource.h"
#include "Preprocessor.h"
#include "croq/Frontend/Import.h"

using namespace croq;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  return fuzzSource(data, size,
                    [](llvm::SourceMgr &sourceMgr,
                       mlir::MLIRContext *context) -> mlir::LogicalResult {
                      frontend::Diagnostics diags(sourceMgr, context);
                      llvm::BumpPtrAllocator allocator;
                      return frontend::preprocess(sourceMgr, {}, diags,
                                                  allocator);
                    });
}
