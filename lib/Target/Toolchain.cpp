//===- Toolchain.cpp - External programs and files ------------------------===//

#include "croq/Target/Toolchain.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <csignal>
#include <fcntl.h>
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

namespace {
/// One run of a program, with its files in a directory of their own.
class ToolRun {
public:
  ToolRun(StringRef program, ArrayRef<StringRef> arguments, StringRef directory,
          StringRef inputSuffix)
      : program(program), arguments(arguments),
        inputPath((directory + "/input." + inputSuffix).str()),
        outputPath((directory + "/output").str()),
        logPath((directory + "/log").str()) {}

  ~ToolRun() {
    stop();
    if (input >= 0)
      close(input);
  }

  /// Lets the program set itself up while its input is being made. A lease
  /// holds it where it opens that file, on systems that grant one.
  llvm::Error startEarly() {
    if (std::error_code code = fs::openFileForWrite(inputPath, input))
      return llvm::createFileError(inputPath, code);
    if (fcntl(input, F_SETLEASE, F_WRLCK) != 0)
      return llvm::Error::success();
    // The owner would get a signal.
    fcntl(input, F_SETOWN, 0);
    leased = std::chrono::steady_clock::now();
    return start();
  }

  /// Sets `log` to what the program prints, and returns its output.
  llvm::Expected<std::string> finish(StringRef text, std::string &log) {
    llvm::raw_fd_ostream os(input, /*shouldClose=*/false, /*unbuffered=*/true);
    os << text;
    if (std::error_code code = os.error()) {
      os.clear_error();
      return llvm::createFileError(inputPath, code);
    }
    if (std::chrono::steady_clock::now() - leased >= kShortestLease)
      stop();
    fcntl(input, F_SETLEASE, F_UNLCK);
    if (!process.Pid)
      if (llvm::Error error = start())
        return error;
    std::string cause;
    int status =
        llvm::sys::Wait(std::exchange(process, {}), std::nullopt, &cause)
            .ReturnCode;
    if (status < 0)
      return cannotRun(cause);
    if (llvm::Error error = readFile(logPath).moveInto(log))
      return error;
    if (status != 0)
      return llvm::createStringError(llvm::sys::path::filename(program) +
                                     " failed:\n" + StringRef(log).rtrim());
    return readFile(outputPath);
  }

private:
  /// The kernel breaks a lease after a time that is set in whole seconds.
  static constexpr std::chrono::seconds kShortestLease{1};

  llvm::Error cannotRun(StringRef cause) const {
    return llvm::createStringError("cannot run '" + program + "': " + cause);
  }

  llvm::Error start() {
    SmallVector<StringRef> command = {program, inputPath, "-o", outputPath};
    llvm::append_range(command, arguments);
    std::string cause;
    process = llvm::sys::ExecuteNoWait(
        program, command, getEnvironment(),
        {StringRef(), StringRef(logPath), StringRef(logPath)},
        /*MemoryLimit=*/0, &cause);
    return process.Pid ? llvm::Error::success() : cannotRun(cause);
  }

  void stop() {
    if (!process.Pid)
      return;
    kill(process.Pid, SIGKILL);
    llvm::sys::Wait(std::exchange(process, {}), std::nullopt);
    (void)fs::remove(logPath);
  }

  StringRef program;
  ArrayRef<StringRef> arguments;
  std::string inputPath, outputPath, logPath;
  int input = -1;
  llvm::sys::ProcessInfo process;
  std::chrono::steady_clock::time_point leased;
};
} // namespace

FailureOr<std::string> croq::runFileToFile(Location loc,
                                           llvm::Expected<std::string> program,
                                           ArrayRef<StringRef> arguments,
                                           InputMaker makeInput,
                                           StringRef inputSuffix) {
  if (!program)
    return emitError(loc, program.takeError());
  SmallString<128> directory;
  if (std::error_code code = fs::createUniqueDirectory("croq", directory))
    return mlir::emitError(loc, "cannot make a temporary directory: ")
           << code.message();
  llvm::scope_exit cleanUp([&] { (void)fs::remove_directories(directory); });

  ToolRun run(*program, arguments, directory, inputSuffix);
  if (llvm::Error error = run.startEarly())
    return emitError(loc, std::move(error));
  FailureOr<StringRef> input = makeInput();
  if (failed(input))
    return failure();
  std::string log;
  llvm::Expected<std::string> output = run.finish(*input, log);
  if (!output)
    return emitError(loc, output.takeError());
  if (!log.empty())
    emitWarning(loc, StringRef(log).rtrim());
  return std::move(*output);
}
