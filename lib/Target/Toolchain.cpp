//===- Toolchain.cpp - External programs and files ------------------------===//

#include "croq/Target/Toolchain.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <unistd.h>

using namespace mlir;
namespace fs = llvm::sys::fs;

static llvm::Expected<std::string> findFile(StringRef what, StringRef variable,
                                            StringRef configured) {
  std::string path =
      llvm::sys::Process::GetEnv(variable).value_or(configured.str());
  if (fs::is_regular_file(path))
    return path;
  return llvm::createStringError("cannot find " + what + " at '" + path +
                                 "'; set " + variable + " to its path");
}

llvm::Expected<std::string> croq::findPtxas() {
  return findFile("ptxas", "CROQ_PTXAS", CROQ_PTXAS);
}

llvm::Expected<std::string> croq::findLibdevice() {
  return findFile("libdevice", "CROQ_LIBDEVICE", CROQ_LIBDEVICE);
}

llvm::Expected<std::string> croq::findCCompiler() {
  return findFile("a C compiler", "CROQ_CC", CROQ_CC);
}

llvm::Expected<std::string> croq::findClang() {
  return findFile("clang", "CROQ_CLANG", CROQ_CLANG);
}

LogicalResult croq::emitError(Location loc, llvm::Error error) {
  return mlir::emitError(loc, llvm::toString(std::move(error)));
}

static llvm::Expected<std::string> readFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return llvm::createFileError(path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

/// A short run of a tool spends up to a third of its time on the page faults of
/// a growing heap. This has glibc grow it at once, in huge pages.
static SmallVector<StringRef> getEnvironment() {
  SmallVector<StringRef> variables{
      "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000:"
      "glibc.malloc.mmap_threshold=0x2000000"};
  for (char **variable = environ; *variable; ++variable)
    variables.push_back(*variable);
  return variables;
}

/// Sets `log` to what the program prints.
static llvm::Expected<std::string>
runInScratchDirectory(StringRef program, ArrayRef<StringRef> arguments,
                      StringRef input, StringRef inputSuffix,
                      std::string &log) {
  SmallString<128> directory;
  if (std::error_code code = fs::createUniqueDirectory("croq", directory))
    return llvm::createStringError("cannot make a temporary directory: " +
                                   code.message());
  llvm::scope_exit cleanUp([&] { (void)fs::remove_directories(directory); });
  std::string inputPath = (directory + "/input." + inputSuffix).str();
  std::string outputPath = (directory + "/output").str();
  std::string logPath = (directory + "/log").str();

  if (llvm::Error error = llvm::writeToOutput(inputPath, [&](raw_ostream &os) {
        os << input;
        return llvm::Error::success();
      }))
    return error;

  SmallVector<StringRef> command = {program, inputPath, "-o", outputPath};
  llvm::append_range(command, arguments);
  std::string cause;
  int status = llvm::sys::ExecuteAndWait(
      program, command, getEnvironment(),
      {StringRef(), StringRef(logPath), StringRef(logPath)},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &cause);
  if (status < 0)
    return llvm::createStringError("cannot run '" + program + "': " + cause);
  if (llvm::Error error = readFile(logPath).moveInto(log))
    return error;
  if (status != 0)
    return llvm::createStringError(llvm::sys::path::filename(program) +
                                   " failed:\n" + StringRef(log).rtrim());
  return readFile(outputPath);
}

FailureOr<std::string> croq::runFileToFile(Location loc,
                                           llvm::Expected<std::string> program,
                                           ArrayRef<StringRef> arguments,
                                           StringRef input,
                                           StringRef inputSuffix) {
  if (!program)
    return emitError(loc, program.takeError());
  std::string log;
  llvm::Expected<std::string> output =
      runInScratchDirectory(*program, arguments, input, inputSuffix, log);
  if (!output)
    return emitError(loc, output.takeError());
  if (!log.empty())
    emitWarning(loc, StringRef(log).rtrim());
  return std::move(*output);
}
