//===- ReadMLIR.cpp - MLIR as input ---------------------------------------===//

#include "croq/Compiler/ReadMLIR.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

/// MLIR's parser recurses at each bracket, with no limit of its own.
static constexpr int kMaxNesting = 1000;

static StringRef skipString(StringRef text) {
  while (!text.empty() && !text.consume_front("\""))
    text = text.substr(text.front() == '\\' ? 2 : 1);
  return text;
}

/// The first bracket that is nested too deeply, if there is one.
static SMLoc findExcessNesting(StringRef text) {
  for (int depth = 0; !text.empty();) {
    if (text.consume_front("//")) {
      text = text.split('\n').second;
    } else if (text.consume_front("\"")) {
      text = skipString(text);
    } else if (!text.consume_front("->") && !text.consume_front("<=") &&
               !text.consume_front(">=")) {
      if (StringRef("([{<").contains(text.front()) && ++depth > kMaxNesting)
        return SMLoc::getFromPointer(text.data());
      if (StringRef(")]}>").contains(text.front()) && depth > 0)
        --depth;
      text = text.drop_front();
    }
  }
  return {};
}

OwningOpRef<ModuleOp> croq::readMLIR(llvm::SourceMgr &sourceMgr,
                                     MLIRContext *context) {
  const llvm::MemoryBuffer &file =
      *sourceMgr.getMemoryBuffer(sourceMgr.getMainFileID());
  if (isBytecode(file))
    return parseSourceFile<ModuleOp>(sourceMgr, context);

  StringRef text = file.getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  if (SMLoc bracket = findExcessNesting(text); bracket.isValid()) {
    auto [line, column] = sourceMgr.getLineAndColumn(bracket);
    emitError(
        FileLineColLoc::get(context, file.getBufferIdentifier(), line, column))
        << "brackets are nested more than " << kMaxNesting << " deep";
    return nullptr;
  }
  return parseSourceString<ModuleOp>(text, context, file.getBufferIdentifier());
}
