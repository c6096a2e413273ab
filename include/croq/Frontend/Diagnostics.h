//===- Diagnostics.h - Source locations and errors --------------*- C++ -*-===//
//
// Positions in .co source, and their way into MLIR's diagnostic engine.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_FRONTEND_DIAGNOSTICS_H
#define CROQ_FRONTEND_DIAGNOSTICS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Location.h"
#include "llvm/Support/SMLoc.h"

#include <map>

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace croq::frontend {

/// One step of macro expansion: the place in `macro`'s body that gave a token.
struct MacroExpansion {
  llvm::StringRef macro;
  llvm::SMLoc spelling;
  /// The step that gave the macro's own name, if any.
  const MacroExpansion *parent;
};

/// Where a token stands. For one from a macro, that is the outermost use.
struct SourceLoc {
  llvm::SMLoc position;
  const MacroExpansion *expansion = nullptr;
};

/// Reports located diagnostics, and falls silent after `kMaxErrors`.
class Diagnostics {
public:
  Diagnostics(llvm::SourceMgr &sourceMgr, mlir::MLIRContext *context)
      : sourceMgr(sourceMgr), context(context) {}

  mlir::Location getLocation(SourceLoc loc) const;
  /// `#line`: the line after that of `directive` counts as `line` of `file`, or
  /// if that is empty, of the same file as before.
  void renumber(SourceLoc directive, unsigned line, llvm::StringRef file);

  mlir::InFlightDiagnostic error(SourceLoc loc);
  mlir::InFlightDiagnostic warning(SourceLoc loc);
  /// An error with a note at a second place.
  mlir::LogicalResult error(SourceLoc loc, const llvm::Twine &message,
                            SourceLoc noteLoc, const llvm::Twine &note);
  /// An error for a `name` that is none of `known`; suggests the nearest.
  mlir::LogicalResult unknownName(SourceLoc loc, const llvm::Twine &what,
                                  llvm::StringRef name,
                                  llvm::ArrayRef<llvm::StringRef> known);

  /// Counts an error that a verifier has reported.
  void countError() { ++errorCount; }
  bool hadError() const { return errorCount > 0; }
  void startFunction() { earlierErrorCount = errorCount; }
  bool hadErrorInFunction() const { return errorCount > earlierErrorCount; }
  /// Whether further errors would go unreported, so that work can stop.
  bool isSaturated() const { return errorCount > kMaxErrors; }

private:
  static constexpr unsigned kMaxErrors = 20;

  mlir::InFlightDiagnostic withMacroNotes(mlir::InFlightDiagnostic diagnostic,
                                          SourceLoc loc) const;

  struct Renumbering {
    mlir::StringAttr file;
    int64_t offset;
  };
  /// By buffer and first line.
  std::map<std::pair<unsigned, unsigned>, Renumbering> renumberings;
  llvm::SourceMgr &sourceMgr;
  mlir::MLIRContext *context;
  unsigned errorCount = 0;
  unsigned earlierErrorCount = 0;
  unsigned warningCount = 0;
};

} // namespace croq::frontend

#endif // CROQ_FRONTEND_DIAGNOSTICS_H
