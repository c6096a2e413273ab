//===- CroqMain.cpp - The command line of `croq` --------------------------===//

#include "CroqtileCommand.h"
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
  cl::SubCommand explain{"explain",
                         "Write a page about what the compiler does"};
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
  cl::opt<bool> fastMath{
      "fast-math", cl::desc("Fuse and approximate float arithmetic in kernels"),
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

  cl::opt<bool> noWarnings{"w", cl::desc("Print no warnings"),
                           cl::cat(category), cl::sub(commands)};
  cl::opt<bool> fatalWarnings{"Werror", cl::desc("Make warnings errors"),
                              cl::cat(category), cl::sub(commands)};
  cl::opt<bool> preprocess{"E", cl::desc("Only print the preprocessed source"),
                           cl::cat(category), cl::sub(commands)};
  cl::opt<bool> types{"infer-types",
                      cl::desc("Print each declared name with its type"),
                      cl::cat(category), cl::sub(commands)};
  cl::alias typesAlias{"i", cl::aliasopt(types)};
  cl::opt<std::string> target{"target", cl::init("cute"), cl::Hidden,
                              cl::sub(commands)};
  cl::alias targetAlias{"t", cl::aliasopt(target)};
  cl::list<std::string> clangFlags{
      "cxx-flag", cl::value_desc("FLAG"),
      cl::desc("Pass a flag to clang when it compiles and links C++"),
      cl::cat(category), cl::sub(commands)};
  cl::opt<char> optimization{"O", cl::Prefix, cl::Hidden, cl::sub(commands)};
  cl::opt<bool> debugInfo{"g", cl::Hidden, cl::sub(commands)};

  cl::opt<std::string> output{
      "o",
      cl::value_desc("OUT"),
      cl::desc("The output file, or - for standard output"),
      cl::cat(category),
      cl::sub(build),
      cl::sub(explain)};
  cl::opt<OutputKind> emit{
      "emit", cl::desc("What to write (default: by the output's suffix)"),
      cl::values(clEnumValN(OutputKind::Ptx, "ptx", "The kernels, as PTX"),
                 clEnumValN(OutputKind::Cubin, "cubin",
                            "The kernels, as machine code"),
                 clEnumValN(OutputKind::Object, "obj",
                            "Host code and kernels, as an object"),
                 clEnumValN(OutputKind::Shared, "shared",
                            "The same, as a shared library"),
                 clEnumValN(OutputKind::Executable, "exe",
                            "The file's C++ and its kernels, linked")),
      cl::cat(category), cl::sub(build)};
  cl::opt<bool> cppObject{
      "c", cl::desc("Write the file's C++ and its kernels as an object"),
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
  cl::list<std::string> dimensions{
      "dim",
      cl::CommaSeparated,
      cl::value_desc("M=256,N=512"),
      cl::desc("Extents that no file gives, or those to draw"),
      cl::cat(category),
      cl::sub(explain),
      cl::sub(run)};
  cl::list<std::string> saves{
      "save", cl::value_desc("NAME=FILE.npy"),
      cl::desc("Save a parameter, or 'return', after the call"),
      cl::cat(category), cl::sub(run)};
  cl::opt<bool> profile{
      "profile",
      cl::desc("Run on the simulator, and print what each line costs"),
      cl::cat(category), cl::sub(run)};
  cl::list<std::string> programArguments{cl::Positional,
                                         cl::desc("[-- ARGUMENTS OF main]"),
                                         cl::cat(category), cl::sub(run)};
  cl::opt<uint64_t> seed{"seed", cl::value_desc("N"),
                         cl::desc("The seed of random arguments"),
                         cl::cat(category), cl::sub(run)};
};
} // namespace

static std::string getProgramPath(const char *argv0) {
  static int anchor;
  return llvm::sys::fs::getMainExecutable(argv0, &anchor);
}

/// The `lib` beside this program's `bin`.
static std::string getRuntimeDirectory(const char *argv0) {
  namespace path = llvm::sys::path;
  return (path::parent_path(path::parent_path(getProgramPath(argv0))) + "/lib")
      .str();
}

/// Also takes the spellings of Croqtile's `-arch`.
static std::string getArchName(llvm::StringRef flag) {
  return flag == "native" ? "" : flag == "sm_90" ? "sm_90a" : flag.str();
}

static std::vector<std::string> getClangFlags(Flags &flags) {
  std::vector<std::string> result;
  if (flags.optimization != 0)
    result.push_back(std::string("-O") + flags.optimization.getValue());
  if (flags.debugInfo)
    result.insert(result.end(), {"-Xarch_host", "-g"});
  llvm::append_range(result, flags.clangFlags);
  return result;
}

static mlir::LogicalResult dispatch(Flags &flags, const char *argv0) {
  setReportFormat(flags.diagnostics);
  if (!flags.check && !flags.build && !flags.run && !flags.explain)
    return reportError(
        "expected check, build, run or explain; see 'croq --help'");
  if (flags.input.empty())
    return reportError("no input file");
  std::string arch = getArchName(flags.arch);
  if (!arch.empty() && !lookupArch(arch))
    return reportError(describeUnknownArch(arch));
  if (flags.target != "cute")
    return reportError("the only target is 'cute', for NVIDIA GPUs; not '" +
                       flags.target + "'");
  if (flags.cppObject && flags.emit != OutputKind::FromSuffix)
    return reportError("give either -c or --emit");
  if (!flags.runtimeCheck.empty() &&
      !tileflow::parseRuntimeCheck(flags.runtimeCheck))
    return reportError(
        tileflow::describeUnknownRuntimeCheck(flags.runtimeCheck));

  CompileOptions options;
  options.fastMath = flags.fastMath;
  options.runtimeCheck =
      flags.noRuntimeCheck ? "none" : flags.runtimeCheck.getValue();
  options.diagnosticFormat = flags.diagnostics;
  options.import = flags.import.get();
  if (flags.types)
    options.import.types = &llvm::outs();
  options.warnings = flags.noWarnings      ? Warnings::Ignore
                     : flags.fatalWarnings ? Warnings::AsErrors
                                           : Warnings::Show;
  options.clangFlags = getClangFlags(flags);
  options.arch = arch;
  options.lineInfo = flags.lineInfo || flags.debugInfo;
  options.timing = flags.timing;

  if (flags.preprocess)
    return preprocessCommand(flags.input, options,
                             flags.output.empty() ? "-"
                                                  : flags.output.getValue());
  if (flags.explain)
    return flags.output.empty()
               ? reportError("no output file; give -o OUT")
               : explainCommand(flags.input, options, flags.output,
                                flags.dimensions);
  if (flags.check)
    return checkCommand(flags.input, options);
  if (flags.run)
    return runCommand(flags.input, options,
                      {flags.device,
                       flags.entry,
                       {flags.arguments, flags.dimensions, flags.seed},
                       flags.saves,
                       flags.profile,
                       getRuntimeDirectory(argv0),
                       flags.programArguments});
  if (flags.output.empty())
    return reportError("no output file; give -o OUT");
  return buildCommand(
      flags.input, options,
      {flags.output,
       flags.cppObject ? OutputKind::CppObject : flags.emit.getValue(),
       getRuntimeDirectory(argv0), flags.header, flags.depfile, flags.device});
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

  llvm::SmallVector<const char *> arguments(argv, argv + argc);
  TranslatedCommand translated;
  if (llvm::ArrayRef rest = llvm::ArrayRef(arguments).drop_front();
      isCroqtileCommand(rest)) {
    if (llvm::Error error =
            translateCroqtileCommand(getProgramPath(argv[0]), rest)
                .moveInto(translated)) {
      (void)reportError(llvm::toString(std::move(error)));
      return EXIT_FAILURE;
    }
    arguments.truncate(1);
    for (const std::string &argument : translated.arguments)
      arguments.push_back(argument.c_str());
  }

  std::string errors;
  llvm::raw_string_ostream errorStream(errors);
  if (!cl::ParseCommandLineOptions(
          static_cast<int>(arguments.size()), arguments.data(),
          "A compiler of tile programs for NVIDIA GPUs\n", &errorStream)) {
    llvm::StringRef message = llvm::StringRef(errors).rtrim();
    message.consume_front("croq: ");
    (void)reportError(message.empty() ? "invalid command line" : message);
    return EXIT_FAILURE;
  }
  if (failed(dispatch(flags, argv[0])) ||
      (!translated.script.empty() &&
       failed(writeExecutable(translated.scriptPath, translated.script))))
    return EXIT_FAILURE;
  return EXIT_SUCCESS;
}
