//===- band-run.cpp - Compile a function of two matrices, and run it ------===//

#include "Band.h"
#include "croq/Compiler/CompileModule.h"
#include "croq/InitAll.h"
#include "croq/Runtime/Host.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/Format.h"

#include <numeric>

using namespace mlir;

constexpr int64_t kRows = 10, kColumns = 12;

/// Calls `entry` with a matrix that counts from 1 and one of zeros, and prints
/// the second.
static LogicalResult run(CroqEntry entry) {
  float from[kRows * kColumns], to[kRows * kColumns] = {};
  std::iota(std::begin(from), std::end(from), 1.0f);
  croq::host::HostSpan<float, 2> source(from, {kRows, kColumns}),
      dest(to, {kRows, kColumns});
  void *arguments[] = {source.get(), dest.get()};
  croq::host::Context context("sim");
  if (!context.isOpen() || entry(context, arguments) != CROQ_OK) {
    llvm::errs() << context.getError() << '\n';
    return failure();
  }
  for (auto [index, value] : llvm::enumerate(to))
    llvm::outs() << llvm::format("%4g", value)
                 << ((index + 1) % kColumns ? "" : "\n");
  return success();
}

static bool takesTwoMatrices(const croq::Signature &function) {
  return function.parameters.size() == 2 && !function.result &&
         llvm::all_of(function.parameters, [](const croq::Parameter &matrix) {
           return matrix.storage == croq::Parameter::Storage::Host;
         });
}

static LogicalResult compileAndRun(StringRef path) {
  DialectRegistry registry;
  croq::registerAllDialects(registry);
  registry.insert<band::BandDialect>();
  MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);

  auto module = parseSourceFile<ModuleOp>(path, sources, &context);
  if (!module)
    return failure();
  auto compilation = croq::compileModule(*module, {}, llvm::errs());
  if (!compilation)
    return failure();
  FailureOr<croq::Signatures> signatures = compilation->getSignatures();
  if (failed(signatures))
    return failure();
  for (const croq::Signature &function : signatures->functions) {
    if (!takesTwoMatrices(function))
      return emitError(module->getLoc())
             << "'" << function.name << "' must take two matrices";
    llvm::outs() << function.name << ":\n";
    FailureOr<CroqEntry> entry = compilation->getEntry(function.name);
    if (failed(entry) || failed(run(*entry)))
      return failure();
  }
  return success();
}

int main(int argc, char **argv) {
  if (argc == 2)
    return failed(compileAndRun(argv[1]));
  llvm::errs() << "usage: band-run FILE.mlir\n";
  return 1;
}
