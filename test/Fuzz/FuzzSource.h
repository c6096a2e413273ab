//===- FuzzSource.h - A fuzzer's input as .co source ------------*- C++ -*-===//

#ifndef CROQ_TEST_FUZZ_FUZZSOURCE_H
#define CROQ_TEST_FUZZ_FUZZSOURCE_H

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/SourceMgr.h"

namespace croq {

using SourceReader = llvm::function_ref<mlir::LogicalResult(
    llvm::SourceMgr &, mlir::MLIRContext *)>;

/// A context is slow to make, but keeps every location that it has seen.
inline mlir::MLIRContext *getRecentContext() {
  static std::optional<mlir::MLIRContext> context;
  static unsigned uses = 0;
  if (uses++ % 1024 == 0)
    context.emplace(mlir::MLIRContext::Threading::DISABLED);
  return &*context;
}

/// Aborts unless `read` fails exactly when it reports an error. Returns what
/// libFuzzer expects of a target.
inline int fuzzSource(const uint8_t *data, size_t size, SourceReader read) {
  llvm::StringRef text(reinterpret_cast<const char *>(data), size);
  // Includes stay in the working directory.
  if (text.contains("\"/") || text.contains("../"))
    return 0;

  llvm::SourceMgr sourceMgr;
  sourceMgr.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(text, "input.co"), {});
  mlir::MLIRContext *context = getRecentContext();
  bool sawError = false;
  mlir::ScopedDiagnosticHandler handler(context, [&](mlir::Diagnostic &said) {
    sawError |= said.getSeverity() == mlir::DiagnosticSeverity::Error;
    llvm::nulls() << said.str();
  });
  if (mlir::failed(read(sourceMgr, context)) != sawError)
    llvm::report_fatal_error(sawError ? "success after an error"
                                      : "a failure with no error");
  return 0;
}

} // namespace croq

#endif // CROQ_TEST_FUZZ_FUZZSOURCE_H
