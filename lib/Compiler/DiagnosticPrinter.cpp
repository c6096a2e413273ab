//===- DiagnosticPrinter.cpp - Diagnostics as text or JSON ----------------===//

#include "croq/Compiler/DiagnosticPrinter.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace croq;
namespace json = llvm::json;

constexpr unsigned kMaxErrors = 20;

static StringRef getName(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Error:
    return "error";
  case DiagnosticSeverity::Warning:
    return "warning";
  default:
    return "note";
  }
}

static json::Value toText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

static void addPlace(json::Object &object, StringRef file, unsigned line,
                     unsigned column) {
  object["file"] = toText(file);
  object["line"] = line;
  object["column"] = column;
}

static json::Object toJson(Diagnostic &diagnostic) {
  json::Object object{{"severity", getName(diagnostic.getSeverity())},
                      {"message", toText(diagnostic.str())}};
  if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    addPlace(object, place.getFilename(), place.getLine(), place.getColumn());
  json::Array notes;
  for (Diagnostic &note : diagnostic.getNotes())
    notes.push_back(toJson(note));
  object["notes"] = std::move(notes);
  return object;
}

void croq::printJsonMessage(StringRef severity, StringRef message,
                            raw_ostream &os) {
  json::Object object{{"severity", severity}, {"notes", json::Array()}};
  SmallVector<StringRef> parts;
  unsigned line = 0, column = 0;
  if (llvm::Regex("^([^\n]*):([0-9]+):([0-9]+): error: ")
          .match(message, &parts) &&
      !parts[2].getAsInteger(10, line) && !parts[3].getAsInteger(10, column)) {
    addPlace(object, parts[1], line, column);
    message.consume_front(parts[0]);
  } else {
    message.consume_front("error: ");
  }
  object["message"] = toText(message);
  os << json::Value(std::move(object)) << '\n';
}

DiagnosticPrinter::DiagnosticPrinter(llvm::SourceMgr &sources,
                                     MLIRContext *context, raw_ostream &os)
    : SourceMgrDiagnosticHandler(sources, context, os) {
  setHandler([this](Diagnostic &diagnostic) { handle(diagnostic); });
}

void DiagnosticPrinter::handle(Diagnostic &diagnostic) {
  Location loc = diagnostic.getLocation();
  if (!seen.insert({loc, StringAttr::get(loc.getContext(), diagnostic.str())})
           .second)
    return;
  if (diagnostic.getSeverity() != DiagnosticSeverity::Warning ||
      warnings == Warnings::Show)
    return print(diagnostic);
  if (warnings == Warnings::Ignore)
    return;
  sawFatalWarning = true;
  Diagnostic error(loc, DiagnosticSeverity::Error);
  error << diagnostic.str();
  for (Diagnostic &note : diagnostic.getNotes())
    error.attachNote(note.getLocation()) << note.str();
  print(error);
}

void DiagnosticPrinter::print(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() == DiagnosticSeverity::Error &&
      ++numErrors > kMaxErrors) {
    if (numErrors > kMaxErrors + 1)
      return;
    diagnostic = Diagnostic(diagnostic.getLocation(), diagnostic.getSeverity());
    diagnostic << "too many errors; stopping here";
  }
  if (format == DiagnosticFormat::Json)
    os << json::Value(toJson(diagnostic)) << '\n';
  else
    emitDiagnostic(diagnostic);
}
