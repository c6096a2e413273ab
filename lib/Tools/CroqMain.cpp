//===- CroqMain.cpp - The command line of `croq` --------------------------===//

#include "ImportFlags.h"
#include "croq/Dialect/TileFlow/IR/Assertions.h"
#include "croq/Tools/Commands.h"
#include "croq/Tools/Main.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"

using namespace croq;
namespace cl = llvm::cl;

namespace {
struct Flags {
  cl::OptionCategory category{"Croq options"};
  cl::SubCommand check{"check", "Report a program's errors"};
  cl::SubCommand build{"build", "Compile a program"};
  cl::SubCommand run{"run", "Compile a function and call it"};
  cl::SubCommand explain{"explain", "Not supported yet"};
  cl::SubCommandGroup commands{&check, &build, &run, &explain};

  cl::opt<std::string> input{cl::Positional, cl::desc("FILE"),
                             cl::cat(category), cl::sub(commands)};
  cl::opt<std::string> arch{
      "arch", cl::value_desc("sm_80|sm_86|sm_89|sm_90a"),
      cl::desc("The architecture (default: the GPU's, or else sm_90a)"),
      cl::cat(category), cl::sub(commands)};
  ImportFlags import{category};
  cl::opt<bool> lineInfo{"line-info",
                         cl::desc("Name source lines in device code"),
                         cl::cat(category), cl::sub(commands)};
  cl::opt<std::string> runtimeCheck{
      "runtime-check", cl::value_desc("none|entry|low|medium|high|all"),
      cl::desc("Which checks are made at run time (default: all)"),
      cl::cat(category), cl::sub(commands)};
  cl::alias runtimeCheckAlias{"rtc", cl::aliasopt(runtimeCheck)};
  cl::opt<bool> noRuntimeCheck{"disable-runtime-check", cl::Hidden,
                               cl::sub(commands)};
  cl::opt<DiagnosticFormat> diagnostics{
      "diagnostics", cl::desc("How errors and warnings are printed"),
      cl::values(clEnumValN(DiagnosticFormat::Text, "text", "For people"),
                 clEnumValN(DiagnosticFormat::Json, "json",
                            "One object on each line")),
      cl::cat(category), cl::sub(commands)};
  cl::opt<bool> timing{"timing", cl::desc("Print the time of each step"),
                       cl::cat(category), cl::sub(commands)};

  cl::opt<std::string> output{
      "o",
      cl::value_desc("OUT"),
      cl::desc("The output file, or - for standard output"),
      cl::cat(category),
      cl::sub(build),
      cl::sub(explain)};
  cl::opt<OutputKind> emit{
      "emit", cl::desc("What to write (default: by the output's suffix)"),
      cl::values(
          clEnumValN(OutputKind::Ptx, "ptx", "The kernels, as PTX"),
          clEnumValN(OutputKind::Cubin, "cubin",
                     "The kernels, as machine code"),
          clEnumValN(OutputKind::Object, "obj",
                     "Host code and kernels, as an object"),
          clEnumValN(OutputKind::Shared, "shared",
                     "The same, as a shared library"),
          clEnumValN(OutputKind::Executable, "exe", "Not supported yet")),
      cl::cat(category), cl::sub(build)};
  cl::opt<std::string> header{
      "header", cl::value_desc("FILE"),
      cl::desc("The C++ header of an object or a library (default: OUT, with "
               "the suffix .h)"),
      cl::cat(category), cl::sub(build)};
  cl::opt<std::string> depfile{
      "depfile", cl::value_desc("FILE"),
      cl::desc("List the files that were read, for Make or Ninja"),
      cl::cat(category), cl::sub(build)};

  cl::opt<std::string> device{"device",
                              cl::init("auto"),
                              cl::value_desc("auto|gpu|sim"),
                              cl::desc("Where kernels run"),
                              cl::cat(category),
                              cl::sub(run),
                              cl::sub(build)};
  cl::opt<std::string> entry{"entry", cl::value_desc("F"),
                             cl::desc("The function, if there are several"),
                             cl::cat(category), cl::sub(run)};
  cl::list<std::string> arguments{
      "arg", cl::value_desc("NAME=FILE.npy|VALUE"),
      cl::desc("An argument (default: random data)"), cl::cat(category),
      cl::sub(run)};
  cl::list<std::string> dimensions{"dim",
                                   cl::CommaSeparated,
                                   cl::value_desc("M=256,N=512"),
                                   cl::desc("Extents that no file gives"),
                                   cl::cat(category),
                                   cl::sub(run)};
  cl::list<std::string> saves{
      "save", cl::value_desc("NAME=FILE.npy"),
      cl::desc("Save a parameter, or 'return', after the call"),
      cl::cat(category), cl::sub(run)};
  cl::opt<bool> profile{
      "profile",
      cl::desc("Run on the simulator, and print what each line costs"),
      cl::cat(category), cl::sub(run)};
  cl::opt<uint64_t> seed{"seed", cl::value_desc("N"),
                         cl::desc("The seed of random arguments"),
                         cl::cat(category), cl::sub(run)};
};
} // namespace

/// The `lib` beside this program's `bin`.
static std::string getRuntimeDirectory(const char *argv0) {
  static int anchor;
  namespace path = llvm::sys::path;
  std::string program = llvm::sys::fs::getMainExecutable(argv0, &anchor);
  return (path::parent_path(path::parent_path(program)) + "/lib").str();
}

static mlir::LogicalResult dispatch(Flags &flags, const char *argv0) {
  setReportFormat(flags.diagnostics);
  if (flags.explain)
    return reportError("'croq explain' is not supported yet");
  if (!flags.check && !flags.build && !flags.run)
    return reportError("expected check, build or run; see 'croq --help'");
  if (flags.input.empty())
    return reportError("no input file");
  if (!flags.arch.empty() && !lookupArch(flags.arch))
    return reportError(describeUnknownArch(flags.arch));
  if (!flags.runtimeCheck.empty() &&
      !tileflow::parseRuntimeCheck(flags.runtimeCheck))
    return reportError(
        tileflow::describeUnknownRuntimeCheck(flags.runtimeCheck));

  CompileOptions options;
  options.runtimeCheck =
      flags.noRuntimeCheck ? "none" : flags.runtimeCheck.getValue();
  options.diagnosticFormat = flags.diagnostics;
  options.import = flags.import.get();
  options.arch = flags.arch;
  options.lineInfo = flags.lineInfo;
  options.timing = flags.timing;

  if (flags.check)
    return checkCommand(flags.input, options);
  if (flags.run)
    return runCommand(flags.input, options,
                      {flags.device,
                       flags.entry,
                       {flags.arguments, flags.dimensions, flags.seed},
                       flags.saves,
                       flags.profile});
  if (flags.output.empty())
    return reportError("no output file; give -o OUT");
  return buildCommand(flags.input, options,
                      {flags.output, flags.emit, getRuntimeDirectory(argv0),
                       flags.header, flags.depfile});
}

/// LLVM's back ends abort on what they cannot compile.
static void exitOnFatalError(void *, const char *reason, bool) {
  (void)reportError(reason);
  std::_Exit(EXIT_FAILURE);
}

int croq::croqMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::ScopedFatalErrorHandler fatalErrors(exitOnFatalError);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::SetVersionPrinter(
      [](llvm::raw_ostream &os) { os << "croq " CROQ_VERSION "\n"; });

  std::string errors;
  llvm::raw_string_ostream errorStream(errors);
  if (!cl::ParseCommandLineOptions(
          argc, argv, "A compiler of tile programs for NVIDIA GPUs\n",
          &errorStream)) {
    llvm::StringRef message = llvm::StringRef(errors).rtrim();
    message.consume_front("croq: ");
    (void)reportError(message.empty() ? "invalid command line" : message);
    return EXIT_FAILURE;
  }
  return failed(dispatch(flags, argv[0])) ? EXIT_FAILURE : EXIT_SUCCESS;
}
