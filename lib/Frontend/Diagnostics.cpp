//===- Diagnostics.cpp - Source locations and errors ----------------------===//

#include "croq/Frontend/Diagnostics.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace croq::frontend;

Location Diagnostics::getLocation(SourceLoc loc) const {
  unsigned bufferId = sourceMgr.FindBufferContainingLoc(loc.position);
  if (bufferId == 0)
    return UnknownLoc::get(context);
  // SourceMgr::getLineAndColumn rescans the line, which is quadratic on a long
  // one.
  const auto &buffer = sourceMgr.getBufferInfo(bufferId);
  const char *pointer = loc.position.getPointer();
  unsigned line = buffer.getLineNumber(pointer);
  unsigned column = pointer - buffer.getPointerForLineNumber(line) + 1;
  auto next = renumberings.upper_bound({bufferId, line});
  if (next == renumberings.begin() || std::prev(next)->first.first != bufferId)
    return FileLineColLoc::get(context, buffer.Buffer->getBufferIdentifier(),
                               line, column);
  const Renumbering &last = std::prev(next)->second;
  return FileLineColLoc::get(last.file, line + last.offset, column);
}

void Diagnostics::renumber(SourceLoc directive, unsigned line, StringRef file) {
  unsigned bufferId = sourceMgr.FindBufferContainingLoc(directive.position);
  unsigned next = sourceMgr.FindLineNumber(directive.position, bufferId) + 1;
  StringAttr name =
      file.empty() ? cast<FileLineColLoc>(getLocation(directive)).getFilename()
                   : StringAttr::get(context, file);
  renumberings[{bufferId, next}] = {name, int64_t{line} - next};
}

/// A diagnostic that takes a message and drops it.
static InFlightDiagnostic silenced(Location loc) {
  InFlightDiagnostic diagnostic = emitError(loc);
  diagnostic.abandon();
  return diagnostic;
}

InFlightDiagnostic Diagnostics::withMacroNotes(InFlightDiagnostic diagnostic,
                                               SourceLoc loc) const {
  constexpr size_t kMaxNotes = 6;
  SmallVector<const MacroExpansion *> steps;
  for (const MacroExpansion *step = loc.expansion;
       step && steps.size() < kMaxNotes; step = step->parent)
    steps.push_back(step);
  for (const MacroExpansion *step : llvm::reverse(steps))
    diagnostic.attachNote(getLocation({step->spelling}))
        << "expanded from macro '" << step->macro.str() << "'";
  return diagnostic;
}

InFlightDiagnostic Diagnostics::error(SourceLoc loc) {
  Location location = getLocation(loc);
  if (++errorCount <= kMaxErrors)
    return withMacroNotes(emitError(location), loc);
  if (errorCount == kMaxErrors + 1)
    emitError(location) << "too many errors; stopping here";
  return silenced(location);
}

InFlightDiagnostic Diagnostics::warning(SourceLoc loc) {
  Location location = getLocation(loc);
  if (++warningCount > kMaxErrors)
    return silenced(location);
  return withMacroNotes(emitWarning(location), loc);
}

LogicalResult Diagnostics::error(SourceLoc loc, const Twine &message,
                                 SourceLoc noteLoc, const Twine &note) {
  InFlightDiagnostic diagnostic = error(loc) << message;
  diagnostic.attachNote(getLocation(noteLoc)) << note;
  return failure();
}

LogicalResult Diagnostics::unknownName(SourceLoc loc, const Twine &what,
                                       StringRef name,
                                       ArrayRef<StringRef> known) {
  // As in clang, about a third of the name may be wrong.
  unsigned limit = std::min<size_t>((name.size() + 1) / 3, 3);
  StringRef nearest;
  unsigned nearestDistance = limit + 1;
  for (StringRef candidate : known) {
    unsigned distance = name.take_front(64).edit_distance_insensitive(
        candidate.take_front(64), /*AllowReplacements=*/true, limit + 1);
    if (std::tie(distance, candidate) < std::tie(nearestDistance, nearest)) {
      nearest = candidate;
      nearestDistance = distance;
    }
  }
  InFlightDiagnostic diagnostic = error(loc) << what + " '" + name + "'";
  if (!nearest.empty())
    diagnostic << "; did you mean '" + nearest + "'?";
  return failure();
}
