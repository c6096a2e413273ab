//===- AssemblerErrors.cpp - From ptxas's errors to their source ----------===//

#include "croq/Target/AssemblerErrors.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace croq;

/// Whether `line` is `pattern` with some text for each placeholder.
static bool isInstance(StringRef line, StringRef pattern) {
  auto [start, rest] = pattern.split('$');
  if (pattern.empty() || !line.consume_front(start))
    return false;
  for (StringRef part : llvm::split(rest, '$')) {
    part.consume_front("{:uid}");
    part = part.drop_while(llvm::isDigit);
    size_t position = line.find(part);
    if (position == StringRef::npos)
      return false;
    line = line.drop_front(position + part.size());
  }
  return line.empty() || !pattern.ends_with(";");
}

static Location findSource(Operation *kernels, StringRef line) {
  Location loc = kernels->getLoc();
  kernels->walk([&](LLVM::InlineAsmOp op) {
    if (llvm::none_of(llvm::split(op.getAsmString(), '\n'), [&](StringRef own) {
          return isInstance(line, own.trim());
        }))
      return WalkResult::advance();
    loc = op.getLoc();
    return WalkResult::interrupt();
  });
  return loc;
}

AssemblerErrorLocator::AssemblerErrorLocator(Operation *kernels, StringRef ptx)
    : ScopedDiagnosticHandler(kernels->getContext()) {
  setHandler([=](Diagnostic &diagnostic) {
    std::string log = diagnostic.str();
    SmallVector<StringRef> parts;
    size_t number = 0;
    if (!llvm::Regex(", line ([0-9]+); (error|fatal) *: ([^\n]*)")
             .match(log, &parts) ||
        parts[1].getAsInteger(10, number))
      return failure();
    StringRef rest = ptx;
    while (number-- > 1)
      rest = rest.split('\n').second;
    StringRef line = rest.split('\n').first.trim();
    diagnostic =
        Diagnostic(findSource(kernels, line), diagnostic.getSeverity());
    diagnostic << ("ptxas refuses '" + line + "': " + parts[3]).str();
    // The next handler prints it.
    return failure();
  });
}
