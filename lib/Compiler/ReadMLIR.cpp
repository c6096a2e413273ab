//===- ReadMLIR.cpp - MLIR as input ---------------------------------------===//

#include "croq/Compiler/ReadMLIR.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/Process.h"

#include <csignal>
#include <fstream>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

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

/// Runs in a child process, which exits with 1 if the reader crashes, or fails
/// without a word.
[[noreturn]] static void tryReading(llvm::MemoryBufferRef bytecode,
                                    const DialectRegistry &registry) {
  for (int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
    std::signal(signal, [](int) { _exit(1); });
  // Another thread of the parent may have held a lock.
  std::signal(SIGALRM, [](int) { _exit(0); });
  alarm(30);
  llvm::remove_fatal_error_handler();
  close(STDERR_FILENO);

  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlim_t bytes = pages * llvm::sys::Process::getPageSizeEstimate() +
                 (256 << 20) + 256 * bytecode.getBufferSize();
  rlimit limit{bytes, bytes};
  if (pages != 0)
    setrlimit(RLIMIT_AS, &limit);

  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  bool hasSpoken = false;
  ScopedDiagnosticHandler listener(&context,
                                   [&](Diagnostic &) { hasSpoken = true; });
  Block block;
  _exit(failed(readBytecodeFile(bytecode, &block, &context)) && !hasSpoken);
}

/// MLIR's reader trusts the counts and indices in bytecode. A wrong one crashes
/// it, or has it fill gigabytes.
static bool isReadable(llvm::MemoryBufferRef bytecode, MLIRContext *context) {
  pid_t child = fork();
  if (child == 0)
    tryReading(bytecode, context->getDialectRegistry());
  int status = 0;
  if (child > 0)
    llvm::sys::RetryAfterSignal(-1, waitpid, child, &status, 0);
  return status == 0;
}

LogicalResult croq::screenMLIR(llvm::SourceMgr &sourceMgr,
                               MLIRContext *context) {
  const llvm::MemoryBuffer &file =
      *sourceMgr.getMemoryBuffer(sourceMgr.getMainFileID());
  auto refuse = [&](unsigned line, unsigned column) {
    return emitError(
        FileLineColLoc::get(context, file.getBufferIdentifier(), line, column));
  };
  if (isBytecode(file))
    return isReadable(file, context)
               ? success()
               : refuse(0, 0) << "this bytecode is damaged";
  SMLoc bracket = findExcessNesting(file.getBuffer());
  if (!bracket.isValid())
    return success();
  auto [line, column] = sourceMgr.getLineAndColumn(bracket);
  return refuse(line, column)
         << "brackets are nested more than " << kMaxNesting << " deep";
}

OwningOpRef<ModuleOp> croq::readMLIR(llvm::SourceMgr &sourceMgr,
                                     MLIRContext *context, bool screen) {
  if (screen && failed(screenMLIR(sourceMgr, context)))
    return nullptr;
  const llvm::MemoryBuffer &file =
      *sourceMgr.getMemoryBuffer(sourceMgr.getMainFileID());
  if (isBytecode(file))
    return parseSourceFile<ModuleOp>(sourceMgr, context);
  StringRef text = file.getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  return parseSourceString<ModuleOp>(text, context, file.getBufferIdentifier());
}
