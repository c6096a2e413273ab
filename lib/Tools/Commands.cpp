//===- Commands.cpp - The commands of `croq` ------------------------------===//

#include "croq/Tools/Commands.h"
#include "croq/Explain/Explain.h"
#include "croq/Target/Header.h"
#include "croq/Tools/Npy.h"
#include "croq/Tools/Runner.h"
#include "croq/Tools/SideOutputs.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace croq;
namespace fs = llvm::sys::fs;

static constexpr StringLiteral kResultName = "return";

static DiagnosticFormat reportFormat = DiagnosticFormat::Text;

void croq::setReportFormat(DiagnosticFormat format) { reportFormat = format; }

LogicalResult croq::reportError(const Twine &message) {
  if (reportFormat == DiagnosticFormat::Json)
    printJsonMessage("error", message.str(), llvm::errs());
  else
    llvm::WithColor::error(llvm::errs(), "croq") << message << '\n';
  return failure();
}

static void reportNote(StringRef message) {
  if (reportFormat == DiagnosticFormat::Json)
    printJsonMessage("note", message, llvm::errs());
  else
    llvm::WithColor::note(llvm::errs(), "croq") << message << '\n';
}

static LogicalResult report(llvm::Error error) {
  if (!error)
    return success();
  bool isComplete = error.isA<RuntimeError>();
  std::string message = llvm::toString(std::move(error));
  if (!isComplete || reportFormat == DiagnosticFormat::Json)
    return reportError(message);
  llvm::errs() << message << '\n';
  return failure();
}

/// A file appears whole or not at all. A pipe or a device is written in place.
static LogicalResult writeOutput(StringRef path,
                                 function_ref<void(raw_ostream &)> print) {
  if (path != "-" && (!fs::exists(path) || fs::is_regular_file(path)))
    return report(llvm::writeToOutput(path, [&](raw_ostream &os) {
      print(os);
      auto &file = static_cast<llvm::raw_fd_ostream &>(os);
      file.flush();
      std::error_code code = file.error();
      file.clear_error();
      return code ? llvm::createFileError(path, code) : llvm::Error::success();
    }));

  std::error_code code;
  llvm::raw_fd_ostream os(path, code);
  if (!code) {
    print(os);
    os.flush();
    code = os.error();
    os.clear_error();
  }
  return code ? report(llvm::createFileError(path, code)) : success();
}

LogicalResult croq::writeExecutable(StringRef path, StringRef content) {
  if (failed(writeOutput(path, [&](raw_ostream &os) { os << content; })))
    return failure();
  if (path == "-" || !fs::is_regular_file(path))
    return success();
  auto mode = static_cast<fs::perms>(fs::all_all & ~fs::getUmask());
  std::error_code code = fs::setPermissions(path, mode);
  return code ? report(llvm::createFileError(path, code)) : success();
}

static std::unique_ptr<llvm::MemoryBuffer> readSource(StringRef path,
                                                      CompileOptions &options) {
  auto source = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!source) {
    (void)report(llvm::createFileError(path, source.getError()));
    return nullptr;
  }
  options.isMlir = path == "-" || path.ends_with_insensitive(".mlir") ||
                   isBytecode(**source);
  return std::move(*source);
}

static std::unique_ptr<Compilation> compileFile(StringRef path,
                                                CompileOptions options) {
  std::unique_ptr<llvm::MemoryBuffer> source = readSource(path, options);
  return source ? Compilation::create(std::move(source), options, llvm::errs())
                : nullptr;
}

/// Asks the driver only if the architecture is not otherwise known.
static void defaultToGpuArch(CompileOptions &options) {
  options.defaultArch = [] {
    std::optional<Runner> gpu = llvm::expectedToOptional(Runner::open("gpu"));
    return gpu ? gpu->getArch().str() : kDefaultArch.str();
  };
}

//===----------------------------------------------------------------------===//
// check, build and explain
//===----------------------------------------------------------------------===//

LogicalResult croq::checkCommand(StringRef input, CompileOptions options) {
  defaultToGpuArch(options);
  std::unique_ptr<Compilation> compilation = compileFile(input, options);
  return compilation ? compilation->check() : failure();
}

static OutputKind getOutputKind(const BuildOptions &build) {
  if (build.kind != OutputKind::FromSuffix)
    return build.kind;
  return StringSwitch<OutputKind>(build.output)
      .Case("-", OutputKind::Ptx)
      .EndsWith(".ptx", OutputKind::Ptx)
      .EndsWith(".cubin", OutputKind::Cubin)
      .EndsWith(".o", OutputKind::Object)
      .EndsWith(".so", OutputKind::Shared)
      .Default(OutputKind::Executable);
}

static FailureOr<std::string> emitProgram(Compilation &compilation,
                                          const CppSource &cpp,
                                          const BuildOptions &build) {
  bool isLinked = getOutputKind(build) == OutputKind::Executable;
  if (isLinked && !cpp.hasMain)
    return reportError("an executable needs a C++ 'main', and the file has "
                       "none; give -c, or --emit ptx, cubin, obj or shared");
  if (cpp.text.empty())
    return reportError("-c needs a .co file; give --emit obj");
  if (!llvm::Regex("^(auto|sim|gpu(:[0-9]+)?)$").match(build.device))
    return reportError("the device must be auto, gpu or sim, but is '" +
                       build.device + "'");
  return compilation.emitProgram(
      cpp, {build.device == "auto" ? "" : build.device,
            isLinked ? std::optional(build.runtimeDirectory) : std::nullopt});
}

static FailureOr<std::string> emit(Compilation &compilation,
                                   const CppSource &cpp,
                                   const BuildOptions &build) {
  switch (getOutputKind(build)) {
  case OutputKind::Ptx:
    return compilation.emitPtx();
  case OutputKind::Cubin:
    return compilation.emitCubin();
  case OutputKind::Object:
    return compilation.emitObject();
  case OutputKind::Shared:
    return compilation.emitSharedLibrary(build.runtimeDirectory);
  default:
    return emitProgram(compilation, cpp, build);
  }
}

/// Empty if there is to be no header.
static llvm::Expected<std::string> getHeaderPath(const BuildOptions &build) {
  if (llvm::is_contained({OutputKind::Object, OutputKind::Shared},
                         getOutputKind(build)))
    return build.header.empty() ? getDefaultHeaderPath(build.output)
                                : build.header;
  if (!build.header.empty())
    return llvm::createStringError("--header needs --emit obj or shared");
  return "";
}

static LogicalResult checkOutputs(ArrayRef<std::string> inputs,
                                  ArrayRef<StringRef> outputs) {
  for (auto [index, output] : llvm::enumerate(outputs)) {
    for (const std::string &input : inputs)
      if (fs::equivalent(input, output))
        return reportError("the output would overwrite the input '" + input +
                           "'");
    if (!output.empty() &&
        llvm::is_contained(outputs.take_front(index), output))
      return reportError("two outputs would go to '" + output + "'");
  }
  return success();
}

static LogicalResult writeHeader(Compilation &compilation, StringRef path) {
  FailureOr<Signatures> signatures = compilation.getSignatures();
  if (failed(signatures))
    return failure();
  return writeOutput(path,
                     [&](raw_ostream &os) { printHeader(*signatures, os); });
}

LogicalResult croq::buildCommand(StringRef input, CompileOptions options,
                                 const BuildOptions &build) {
  llvm::Expected<std::string> header = getHeaderPath(build);
  if (!header)
    return report(header.takeError());
  std::vector<std::string> inputs;
  options.afterRead = [&](ModuleOp, llvm::SourceMgr &sources) {
    inputs = getIncludedFiles(sources);
    if (input != "-")
      inputs.insert(inputs.begin(), input.str());
  };
  options.kernelsOnly = llvm::is_contained({OutputKind::Ptx, OutputKind::Cubin},
                                           getOutputKind(build));
  CppSource cpp;
  if (getOutputKind(build) >= OutputKind::Executable)
    options.import.cpp = &cpp;
  if (build.device == "sim")
    options.lineInfo = true;
  else
    defaultToGpuArch(options);
  std::unique_ptr<Compilation> compilation = compileFile(input, options);
  if (!compilation ||
      failed(checkOutputs(inputs, {build.output, *header, build.depfile})))
    return failure();
  FailureOr<std::string> output = emit(*compilation, cpp, build);
  llvm::append_range(inputs, compilation->getCppHeaders());
  if (failed(output) || failed(checkOutputs(inputs, {build.output})))
    return failure();

  // The output comes last, so that a build system sees any failure as stale.
  if (!header->empty() && failed(writeHeader(*compilation, *header)))
    return failure();
  if (!build.depfile.empty() &&
      failed(writeOutput(build.depfile, [&](raw_ostream &os) {
        printDepfile(build.output, inputs, os);
      })))
    return failure();
  if (getOutputKind(build) == OutputKind::Executable)
    return writeExecutable(build.output, *output);
  return writeOutput(build.output, [&](raw_ostream &os) { os << *output; });
}

LogicalResult croq::preprocessCommand(StringRef input,
                                      const CompileOptions &options,
                                      StringRef output) {
  auto source = llvm::MemoryBuffer::getFileOrSTDIN(input);
  if (!source)
    return report(llvm::createFileError(input, source.getError()));
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*source), SMLoc());
  MLIRContext context(MLIRContext::Threading::DISABLED);
  DiagnosticPrinter printer(sources, &context, llvm::errs());
  printer.format = options.diagnosticFormat;
  printer.warnings = options.warnings;
  FailureOr<std::string> text = preprocessCo(sources, &context, options.import);
  std::vector<std::string> inputs = getIncludedFiles(sources);
  inputs.push_back(input.str());
  if (failed(text) || printer.hasFatalWarning() ||
      failed(checkOutputs(inputs, output)))
    return failure();
  return writeOutput(output, [&](raw_ostream &os) { os << *text; });
}

LogicalResult croq::explainCommand(StringRef input, CompileOptions options,
                                   StringRef output,
                                   ArrayRef<std::string> dimensions) {
  llvm::StringMap<int64_t> sizes;
  for (StringRef word : dimensions) {
    auto [name, value] = word.split('=');
    if (!llvm::to_integer(value, sizes[name], 10) ||
        !llvm::isUInt<32>(sizes[name]))
      return reportError("--dim expects NAME=EXTENT, with an extent from 0 to "
                         "2^32 - 1, but got '" +
                         word + "'");
  }
  std::vector<std::string> inputs;
  options.afterRead = [&](ModuleOp, llvm::SourceMgr &sources) {
    inputs = getIncludedFiles(sources);
    inputs.push_back(input.str());
  };
  defaultToGpuArch(options);
  std::unique_ptr<llvm::MemoryBuffer> source = readSource(input, options);
  if (!source)
    return failure();
  FailureOr<std::string> page =
      explain(std::move(source), options, sizes, llvm::errs());
  if (failed(page) || failed(checkOutputs(inputs, output)))
    return failure();
  return writeOutput(output, [&](raw_ostream &os) { os << *page; });
}

//===----------------------------------------------------------------------===//
// run
//===----------------------------------------------------------------------===//

static FailureOr<Signature> chooseFunction(Compilation &compilation,
                                           StringRef entry) {
  FailureOr<Signatures> signatures = compilation.getSignatures();
  if (failed(signatures))
    return failure();
  ArrayRef<Signature> functions = signatures->functions;
  if (functions.empty())
    return reportError("the program has no function to run");

  SmallVector<StringRef> names;
  for (const Signature &function : functions) {
    if (entry.empty() ? functions.size() == 1 : function.name == entry)
      return function;
    names.push_back(function.name);
  }
  if (entry.empty())
    return reportError("choose a function with --entry: " + join(names, ", "));
  return reportError("--entry names '" + entry + "', but the program has " +
                     join(names, ", "));
}

/// The parameters, then the result: what --save can name.
static SmallVector<StringRef> getValueNames(const Signature &function) {
  SmallVector<StringRef> names;
  for (const Parameter &parameter : function.parameters)
    names.push_back(parameter.name);
  if (function.result)
    names.push_back(kResultName);
  return names;
}

/// Appends the result, if there is one, to `values`.
static LogicalResult call(Runner &runner, CroqEntry entry,
                          const Signature &function,
                          std::vector<Array> &values) {
  llvm::Expected<std::optional<Array>> result =
      runner.call(entry, function, values);
  if (!result)
    return report(result.takeError());
  if (*result)
    values.push_back(std::move(**result));
  return success();
}

static void noteSimulator(Runner &runner, const RunOptions &run) {
  if (run.device == "auto" && !run.profile && runner.isSimulator())
    reportNote("no GPU was found; running on the simulator");
}

static LogicalResult runFunction(Compilation &compilation, Runner &runner,
                                 const Signature &function,
                                 const RunOptions &run) {
  SmallVector<StringRef> names = getValueNames(function);
  auto saves = parseAssignments("--save", run.saves, names);
  if (!saves)
    return report(saves.takeError());
  auto values = makeArguments(function, run.arguments);
  if (!values)
    return report(values.takeError());
  FailureOr<CroqEntry> entry = compilation.getEntry(function.name);
  if (failed(entry))
    return failure();

  noteSimulator(runner, run);
  if (failed(call(runner, *entry, function, *values)))
    return failure();

  if (function.result && function.result->storage == Parameter::Storage::Scalar)
    llvm::outs() << values->back().printScalar() << '\n';
  if (run.profile && failed(report(runner.printProfile(llvm::outs()))))
    return failure();
  for (auto [name, path] : *saves) {
    const Array &array = (*values)[llvm::find(names, name) - names.begin()];
    if (failed(
            writeOutput(path, [&](raw_ostream &os) { printNpy(array, os); })))
      return failure();
  }
  return success();
}

/// Builds the file's C++ in a temporary file, and runs that.
static LogicalResult runMain(Compilation &compilation, const CppSource &cpp,
                             Runner &runner, const RunOptions &run) {
  if (!run.saves.empty() || !run.arguments.values.empty() ||
      !run.arguments.dimensions.empty())
    return reportError("the file has a 'main', which makes its own arguments; "
                       "to call a function with yours, give --entry");
  std::string device = runner.isSimulator() ? "sim" : run.device;
  FailureOr<std::string> program =
      compilation.emitProgram(cpp, {device, run.runtimeDirectory});
  if (failed(program))
    return failure();
  SmallString<128> path;
  if (std::error_code code = fs::createTemporaryFile("croq", "", path))
    return reportError("cannot make a temporary file: " + code.message());
  llvm::FileRemover remover(path);
  llvm::sys::RemoveFileOnSignal(path);
  if (failed(writeExecutable(path, *program)))
    return failure();

  noteSimulator(runner, run);
  unsetenv("CROQ_DEVICE");
  if (run.profile)
    setenv("CROQ_PROFILE", "1", /*replace=*/1);
  SmallVector<StringRef> command = {path};
  llvm::append_range(command, run.programArguments);
  std::string cause;
  int status = llvm::sys::ExecuteAndWait(path, command, /*Env=*/std::nullopt,
                                         /*Redirects=*/{}, /*SecondsToWait=*/0,
                                         /*MemoryLimit=*/0, &cause);
  if (status < 0)
    return reportError("the program failed: " + cause);
  return status == 0
             ? success()
             : reportError("the program exited with status " + Twine(status));
}

LogicalResult croq::runCommand(StringRef input, CompileOptions options,
                               const RunOptions &run) {
  llvm::Expected<Runner> runner =
      Runner::open(run.profile && run.device == "auto" ? "sim" : run.device);
  if (!runner)
    return report(runner.takeError());
  if (run.profile && failed(report(runner->startProfile())))
    return failure();
  options.lineInfo |= runner->isSimulator();
  options.defaultArch = [&] { return runner->getArch().str(); };
  CppSource cpp;
  if (run.entry.empty())
    options.import.cpp = &cpp;
  std::unique_ptr<Compilation> compilation = compileFile(input, options);
  if (!compilation)
    return failure();
  if (cpp.hasMain)
    return runMain(*compilation, cpp, *runner, run);
  if (!run.programArguments.empty())
    return reportError("unexpected argument '" + run.programArguments[0] +
                       "': only a C++ 'main' takes such");
  FailureOr<Signature> function = chooseFunction(*compilation, run.entry);
  if (failed(function))
    return failure();
  return runFunction(*compilation, *runner, *function, run);
}
