//===- Compiler.cpp - The C API of the compiler ---------------------------===//

#include "croq-c/Compiler.h"
#include "croq/Compiler/CompileModule.h"
#include "croq/Target/Header.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"

using namespace mlir;
using namespace croq;

namespace {
struct CompilationState {
  explicit CompilationState(Location loc) : loc(loc) {}

  /// Passes on what the compilation has printed.
  void report(bool hasFailed) {
    if (hasFailed)
      mlir::emitError(loc, StringRef(log).rtrim());
    else if (!log.empty())
      emitWarning(loc, StringRef(log).rtrim());
    log.clear();
  }

  Location loc;
  std::string log;
  llvm::raw_string_ostream stream{log};
  std::unique_ptr<Compilation> compilation;
};
} // namespace

DEFINE_C_API_PTR_METHODS(CroqCompilation, CompilationState)

MlirModule croqImportCo(MlirContext context, MlirStringRef source,
                        MlirStringRef fileName, intptr_t numDefines,
                        const MlirStringRef *defines) {
  llvm::SourceMgr sourceMgr;
  sourceMgr.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(unwrap(source), unwrap(fileName)),
      SMLoc());
  ImportOptions options;
  for (MlirStringRef define : ArrayRef(defines, numDefines))
    options.defines.push_back(unwrap(define).str());
  return wrap(importCo(sourceMgr, unwrap(context), options).release());
}

CroqCompilation croqCompilationCreate(MlirModule module, MlirStringRef arch) {
  auto state = std::make_unique<CompilationState>(unwrap(module).getLoc());
  CompileOptions options;
  options.arch = unwrap(arch);
  state->compilation = compileModule(unwrap(module), options, state->stream);
  if (!state->log.empty())
    state->report(!state->compilation);
  return wrap(state->compilation ? state.release() : nullptr);
}

void croqCompilationDestroy(CroqCompilation compilation) {
  delete unwrap(compilation);
}

static FailureOr<std::string> emit(Compilation &compilation,
                                   CroqOutputKind kind) {
  switch (kind) {
  case CroqOutputPtx:
    return compilation.emitPtx();
  case CroqOutputCubin:
    return compilation.emitCubin();
  case CroqOutputObject:
    return compilation.emitObject();
  case CroqOutputHeader:
    break;
  }
  FailureOr<Signatures> signatures = compilation.getSignatures();
  if (failed(signatures))
    return failure();
  std::string header;
  llvm::raw_string_ostream os(header);
  printHeader(*signatures, os);
  return header;
}

MlirLogicalResult croqCompilationEmit(CroqCompilation compilation,
                                      CroqOutputKind kind,
                                      MlirStringCallback callback,
                                      void *userData) {
  CompilationState &state = *unwrap(compilation);
  FailureOr<std::string> output = emit(*state.compilation, kind);
  state.report(failed(output));
  if (succeeded(output))
    callback(wrap(StringRef(*output)), userData);
  return wrap(LogicalResult(output));
}

CroqEntry croqCompilationGetEntry(CroqCompilation compilation,
                                  MlirStringRef function) {
  CompilationState &state = *unwrap(compilation);
  FailureOr<CroqEntry> entry = state.compilation->getEntry(unwrap(function));
  state.report(failed(entry));
  return entry.value_or(nullptr);
}
