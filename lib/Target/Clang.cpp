//===- Clang.cpp - Compiling the C++ of a .co file ------------------------===//

#include "croq/Target/Clang.h"
#include "CompatHeaders.h"
#include "croq/Target/Toolchain.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace croq;
namespace fs = llvm::sys::fs;

static constexpr StringLiteral kPrelude = "/croq/Compat/croq_prelude.h";

ClangJob::ClangJob(Location loc, ArrayRef<std::string> includeDirs,
                   ArrayRef<std::string> flags)
    : loc(loc), includeDirs(includeDirs), flags(flags) {}

ClangJob::~ClangJob() {
  if (process)
    wait();
  if (!directory.empty())
    (void)fs::remove_directories(directory);
}

std::string ClangJob::getPath(const Twine &name) const {
  return (directory + "/" + name).str();
}

LogicalResult ClangJob::writeFile(const Twine &name, StringRef text) {
  if (llvm::Error error = writeNewFile(getPath(name), text))
    return emitError(loc, std::move(error));
  return success();
}

FailureOr<std::string> ClangJob::readFile(StringRef name) {
  std::string path = getPath(name);
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return emitError(loc, llvm::createFileError(path, buffer.getError()));
  return (*buffer)->getBuffer().str();
}

//===----------------------------------------------------------------------===//
// Processes
//===----------------------------------------------------------------------===//

LogicalResult ClangJob::start(const Arguments &arguments) {
  SmallVector<StringRef> command = {clang, "--driver-mode=g++",
                                    "-Qunused-arguments"};
  llvm::append_range(command, arguments);
  llvm::append_range(command, flags);
  std::string log = getPath("log"), cause;
  (void)fs::remove(log);
  bool cannotRun = false;
  llvm::sys::ProcessInfo started =
      llvm::sys::ExecuteNoWait(clang, command, /*Env=*/std::nullopt,
                               {StringRef(), StringRef(log), StringRef(log)},
                               /*MemoryLimit=*/0, &cause, &cannotRun);
  if (cannotRun)
    return mlir::emitError(loc, "cannot run '") << clang << "': " << cause;
  process = started;
  return success();
}

bool ClangJob::wait() {
  return llvm::sys::Wait(*std::exchange(process, std::nullopt), std::nullopt)
             .ReturnCode == 0;
}

namespace {
struct Message {
  Location loc;
  std::string severity;
  std::string text;
};
} // namespace

/// Splits clang's `log` into diagnostics, each followed by its notes.
static std::vector<std::vector<Message>> parseLog(StringRef log,
                                                  MLIRContext *context) {
  llvm::Regex pattern(
      "^(.*):([0-9]+):([0-9]+): (fatal )?(error|warning|note): (.*)$");
  std::vector<std::vector<Message>> groups;
  for (StringRef line : llvm::split(log, '\n')) {
    SmallVector<StringRef> parts;
    unsigned row = 0, column = 0;
    if (!pattern.match(line, &parts) || parts[2].getAsInteger(10, row) ||
        parts[3].getAsInteger(10, column))
      continue;
    if (parts[5] != "note" || groups.empty())
      groups.emplace_back();
    groups.back().push_back(
        {FileLineColLoc::get(context, parts[1], row, column), parts[5].str(),
         parts[6].str()});
  }
  return groups;
}

LogicalResult ClangJob::report(bool hasSucceeded) {
  std::string log =
      llvm::join(llvm::split(readFile("log").value_or(""), headers + "/"),
                 /*Separator=*/"");
  bool sawError = false;
  for (ArrayRef<Message> group : parseLog(log, loc.getContext())) {
    const Message &first = group.front();
    sawError |= first.severity == "error";
    InFlightDiagnostic diagnostic = first.severity == "error"
                                        ? mlir::emitError(first.loc, first.text)
                                        : emitWarning(first.loc, first.text);
    for (const Message &note : group.drop_front())
      diagnostic.attachNote(note.loc) << note.text;
  }
  if (!hasSucceeded && !sawError)
    mlir::emitError(loc, "clang failed:\n") << StringRef(log).rtrim();
  return success(hasSucceeded);
}

std::vector<std::string> ClangJob::getHeaders() const {
  std::vector<std::string> paths;
  if (auto list = llvm::MemoryBuffer::getFile(getPath("headers")))
    for (StringRef path : llvm::split((*list)->getBuffer(), '\n'))
      if (!path.empty() && !path.starts_with(headers))
        paths.push_back(path.str());
  return paths;
}

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

ClangJob::Arguments ClangJob::getCompilerArguments() const {
  Arguments arguments = mode;
  llvm::append_values(
      arguments, "-x", "cuda", "-c", "-std=c++17", "-nocudainc", "-nocudalib",
      // No toolkit is there, so clang cannot object to one's version.
      "--cuda-path=" + headers, "-fno-caret-diagnostics",
      "-ffile-prefix-map=" + headers + "/=",
      // A lambda of the host would otherwise take the device's `max`.
      "-fgpu-exclude-wrong-side-overloads",
      // GCC takes these, and so does nvcc.
      "-Wno-c++11-narrowing", "-Wno-vla-cxx-extension", "-I",
      headers + "/croq/Compat", "-I", headers + "/croq/Compat/cuda");
  return arguments;
}

/// Reading the headers takes most of clang's time, so they are precompiled.
/// Sets `precompiled` if that works.
void ClangJob::findPrecompiledHeader() {
  headers = getCachedCompatHeaders(clang);
  if (headers.empty())
    return;
  std::string key = llvm::join(llvm::concat<std::string>(mode, flags), "\n");
  std::string path =
      headers + "/" + llvm::utohexstr(llvm::xxh3_64bits(key)) + ".pch";
  Arguments arguments = getCompilerArguments();
  llvm::append_values(arguments, "-Xclang", "-emit-pch",
                      "-fpch-instantiate-templates", headers + kPrelude.str(),
                      "-o", path);
  if (fs::exists(path) || (succeeded(start(arguments)) && wait()))
    precompiled = path;
}

LogicalResult ClangJob::startCompiler() {
  if (precompiled.empty()) {
    headers = directory.str();
    if (llvm::Error error = writeCompatHeaders(headers))
      return emitError(loc, std::move(error));
  }
  Arguments arguments = getCompilerArguments();
  if (precompiled.empty())
    llvm::append_values(arguments, "-include", headers + kPrelude.str());
  else
    llvm::append_values(arguments, "-include-pch", precompiled);
  for (const std::string &includeDir : includeDirs)
    llvm::append_values(arguments, "-I", includeDir);
  (void)fs::remove(getPath("headers"));
  llvm::append_values(arguments, "-Xclang", "-header-include-file", "-Xclang",
                      getPath("headers"), getPath("source/input.cu"), "-o",
                      getPath("compiled"));
  return start(arguments);
}

LogicalResult ClangJob::startCompiling(StringRef source, Arguments arguments) {
  if (llvm::Error error = findClang().moveInto(clang))
    return emitError(loc, std::move(error));
  if (std::error_code code = fs::createUniqueDirectory("croq", directory))
    return mlir::emitError(loc, "cannot make a temporary directory: ")
           << code.message();
  if (failed(writeFile("source/input.cu", source)))
    return failure();
  mode = std::move(arguments);
  findPrecompiledHeader();
  return startCompiler();
}

LogicalResult ClangJob::finishCompiling() {
  bool hasSucceeded = wait();
  // The precompiled header may be damaged, or older than the system's headers.
  if (!hasSucceeded && !precompiled.empty()) {
    std::string suspect = std::exchange(precompiled, "");
    if (failed(startCompiler()))
      return failure();
    hasSucceeded = wait();
    if (hasSucceeded)
      (void)fs::remove(suspect);
  }
  return report(hasSucceeded);
}

FailureOr<std::string> ClangJob::compileForDevice(StringRef source,
                                                  const Arch &arch) {
  if (failed(startCompiling(
          source, {"--cuda-device-only", ("--cuda-gpu-arch=" + arch.name).str(),
                   "--cuda-feature=+ptx" + std::to_string(arch.ptxVersion),
                   "-fcuda-short-ptr", "-O2", "-emit-llvm"})) ||
      failed(finishCompiling()))
    return failure();
  return readFile("compiled");
}

LogicalResult ClangJob::startForHost(StringRef source, StringRef device) {
  std::string choice =
      device.empty() ? "" : ("CROQ_CHOOSE_DEVICE(\"" + device + "\")\n").str();
  return startCompiling(choice + source.str(),
                        {"--cuda-host-only", "-O1", "-fPIC"});
}

FailureOr<std::string>
ClangJob::link(StringRef kernels, std::optional<StringRef> runtimeDirectory) {
  if (failed(finishCompiling()) || failed(writeFile("kernels.o", kernels)))
    return failure();
  Arguments arguments = {getPath("compiled"), getPath("kernels.o"), "-o",
                         getPath("linked")};
  if (runtimeDirectory)
    llvm::append_values(arguments, "-L", runtimeDirectory->str(),
                        "-lCroqRuntime", "-pthread", "-Xlinker", "-rpath",
                        "-Xlinker", runtimeDirectory->str());
  else
    llvm::append_values(arguments, "-r", "-nostdlib");
  if (failed(start(arguments)) || failed(report(wait())))
    return failure();
  return readFile("linked");
}
