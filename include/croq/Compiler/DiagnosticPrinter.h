//===- DiagnosticPrinter.h - Diagnostics as text or JSON --------*- C++ -*-===//

#ifndef CROQ_COMPILER_DIAGNOSTICPRINTER_H
#define CROQ_COMPILER_DIAGNOSTICPRINTER_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/DenseSet.h"

namespace croq {

enum class DiagnosticFormat { Text, Json };
enum class Warnings { Show, Ignore, AsErrors };

/// Prints each diagnostic once, however many copies of an op give it.
class DiagnosticPrinter : private mlir::SourceMgrDiagnosticHandler {
public:
  DiagnosticPrinter(llvm::SourceMgr &sources, mlir::MLIRContext *context,
                    llvm::raw_ostream &os);

  DiagnosticFormat format = DiagnosticFormat::Text;
  Warnings warnings = Warnings::Show;

  /// Whether a warning became an error. The work that gave it went on.
  bool hasFatalWarning() const { return sawFatalWarning; }

private:
  void handle(mlir::Diagnostic &diagnostic);
  void print(mlir::Diagnostic &diagnostic);

  llvm::DenseSet<std::pair<mlir::Location, mlir::StringAttr>> seen;
  unsigned numErrors = 0;
  bool sawFatalWarning = false;
};

/// Prints a message from outside MLIR as a line of JSON. It may start with
/// `file:line:column: error: `, as the runtime's do.
void printJsonMessage(llvm::StringRef severity, llvm::StringRef message,
                      llvm::raw_ostream &os);

} // namespace croq

#endif // CROQ_COMPILER_DIAGNOSTICPRINTER_H
