//===- Clang.cpp - Compiling the C++ of a .co file ------------------------===//

#include "croq/Target/Clang.h"
#include "croq/Target/Toolchain.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace croq;
namespace fs = llvm::sys::fs;

/// The path below include/croq and the text of each header. They are built in,
/// so that the compiler has them wherever it is linked or installed.
static constexpr std::pair<StringLiteral, StringLiteral> kHeaders[] = {
#include "CompatHeaders.inc"
};

/// Beside Croq's `choreo.h`, which `#include "choreo.h"` then finds first.
static constexpr StringLiteral kSourceName = "croq/Compat/source.cu";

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
  std::string path = getPath(name);
  (void)fs::create_directories(llvm::sys::path::parent_path(path));
  std::error_code code;
  llvm::raw_fd_ostream os(path, code);
  if (!code) {
    os << text;
    os.close();
    code = os.error();
    os.clear_error();
  }
  return code ? emitError(loc, llvm::createFileError(path, code)) : success();
}

FailureOr<std::string> ClangJob::readFile(StringRef name) {
  std::string path = getPath(name);
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return emitError(loc, llvm::createFileError(path, buffer.getError()));
  return (*buffer)->getBuffer().str();
}

LogicalResult ClangJob::prepare(StringRef source) {
  if (std::error_code code = fs::createUniqueDirectory("croq", directory))
    return mlir::emitError(loc, "cannot make a temporary directory: ")
           << code.message();
  for (auto [name, text] : kHeaders)
    if (failed(writeFile("croq/" + name, text)))
      return failure();
  return writeFile(kSourceName, source);
}

//===----------------------------------------------------------------------===//
// Processes
//===----------------------------------------------------------------------===//

LogicalResult ClangJob::start(Arguments arguments) {
  llvm::Expected<std::string> clang = findClang();
  if (!clang)
    return emitError(loc, clang.takeError());
  SmallVector<StringRef> command = {*clang, "--driver-mode=g++",
                                    "-Qunused-arguments"};
  llvm::append_range(command, arguments);
  llvm::append_range(command, flags);
  std::string log = getPath("log"), cause;
  (void)fs::remove(log);
  bool cannotRun = false;
  llvm::sys::ProcessInfo started =
      llvm::sys::ExecuteNoWait(*clang, command, /*Env=*/std::nullopt,
                               {StringRef(), StringRef(log), StringRef(log)},
                               /*MemoryLimit=*/0, &cause, &cannotRun);
  if (cannotRun)
    return mlir::emitError(loc, "cannot run '") << *clang << "': " << cause;
  process = started;
  return success();
}

LogicalResult ClangJob::startCompiler(Arguments arguments) {
  llvm::append_values(
      arguments, "-std=c++17", "-nocudainc", "-nocudalib",
      "--cuda-path=" + getPath("none"), "-fno-caret-diagnostics",
      "-ffile-prefix-map=" + getPath("="),
      // GCC takes these, and so does nvcc.
      "-Wno-c++11-narrowing", "-Wno-vla-cxx-extension", "-Xclang",
      "-header-include-file", "-Xclang", getPath("headers"), "-I",
      getPath("croq/Compat"), "-I", getPath("croq/Compat/cuda"), "-include",
      getPath("croq/Compat/croq_prelude.h"), "-c", getPath(kSourceName));
  for (const std::string &includeDir : includeDirs)
    llvm::append_values(arguments, "-I", includeDir);
  return start(std::move(arguments));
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
  std::string log = llvm::join(
      llvm::split(readFile("log").value_or(""), getPath("")), /*Separator=*/"");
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
  std::vector<std::string> headers;
  if (auto list = llvm::MemoryBuffer::getFile(getPath("headers")))
    for (StringRef path : llvm::split((*list)->getBuffer(), '\n'))
      if (!path.empty() && !path.starts_with(directory))
        headers.push_back(path.str());
  return headers;
}

//===----------------------------------------------------------------------===//
// Device and host
//===----------------------------------------------------------------------===//

FailureOr<std::string> ClangJob::compileForDevice(StringRef source,
                                                  const Arch &arch) {
  Arguments arguments = {"--cuda-device-only",
                         ("--cuda-gpu-arch=" + arch.name).str(),
                         "--cuda-feature=+ptx" +
                             std::to_string(arch.ptxVersion),
                         "-fcuda-short-ptr",
                         "-O2",
                         "-emit-llvm"};
  if (failed(prepare(source)))
    return failure();
  llvm::append_values(arguments, "-o", getPath("device.bc"));
  // The host's API takes most of the time, and only host code needs it.
  Arguments quick = arguments;
  llvm::append_values(quick, "-DCROQ_WITHOUT_HOST_API", "-Wfatal-errors");
  if (failed(startCompiler(quick)))
    return failure();
  bool hasSucceeded = wait();
  if (!hasSucceeded) {
    if (failed(startCompiler(arguments)))
      return failure();
    hasSucceeded = wait();
  }
  if (failed(report(hasSucceeded)))
    return failure();
  return readFile("device.bc");
}

LogicalResult ClangJob::startForHost(StringRef source, StringRef device) {
  if (failed(prepare(source)))
    return failure();
  Arguments arguments = {"--cuda-host-only", "-O1", "-fPIC", "-o",
                         getPath("host.o")};
  if (!device.empty())
    arguments.push_back(("-DCROQ_CHOSEN_DEVICE=\"" + device + "\"").str());
  return startCompiler(arguments);
}

FailureOr<std::string>
ClangJob::link(StringRef kernels, std::optional<StringRef> runtimeDirectory) {
  if (failed(report(wait())) || failed(writeFile("kernels.o", kernels)))
    return failure();
  Arguments arguments = {getPath("host.o"), getPath("kernels.o"), "-o",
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
