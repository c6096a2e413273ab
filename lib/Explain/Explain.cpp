//===- Explain.cpp - Listening to a compilation ---------------------------===//

#include "croq/Explain/Explain.h"

#include "Subject.h"
#include "croq/Analysis/Remarks.h"
#include "croq/InitAll.h"
#include "croq/Pipelines/Pipelines.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace croq;
using namespace croq::report;
using namespace croq::tileflow;

namespace {
/// What a compilation shows on its way. It outlives the compilation's context.
struct Record {
  Sources sources;
  /// Bytecode.
  std::map<Stage, std::string> modules;
  /// By function.
  llvm::StringMap<std::vector<Remark>> remarks;
  llvm::StringMap<std::vector<std::string>> kernelNames;
  const Arch *arch = nullptr;
  std::string ptx, ptxasReport;
};

class RemarkCollector : public remark::detail::MLIRRemarkStreamerBase {
public:
  explicit RemarkCollector(Record &record) : record(record) {}

  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    record.remarks[remark.getFunction()].push_back(
        {remark.getRemarkName().str(), Place(remark.getLocation()),
         remark.getArgs().front().val});
  }

private:
  Record &record;
};
} // namespace

static void recordSources(llvm::SourceMgr &files, Sources &sources) {
  for (unsigned id = 1; id <= files.getNumBuffers(); ++id) {
    const llvm::MemoryBuffer &file = *files.getMemoryBuffer(id);
    auto [lines, isNew] = sources.try_emplace(file.getBufferIdentifier());
    StringRef text = file.getBuffer();
    text.consume_front("\xEF\xBB\xBF");
    if (isNew && !isBytecode(file))
      for (StringRef line : llvm::split(text, '\n'))
        lines->second.push_back(line.rtrim().str());
  }
}

static void recordModule(Stage stage, ModuleOp module, Record &record) {
  if (stage != Stage::NVGPU) {
    llvm::raw_string_ostream os(record.modules[stage]);
    return (void)writeBytecodeToFile(module, os);
  }
  for (auto function : module.getOps<func::FuncOp>())
    function.walk([&](gpu::LaunchFuncOp launch) {
      record.kernelNames[function.getName()].push_back(
          launch.getKernelName().str());
    });
}

static LogicalResult compile(std::unique_ptr<llvm::MemoryBuffer> source,
                             CompileOptions options, raw_ostream &diagnostics,
                             Record &record) {
  bool isSource = true;
  options.kernelsOnly = options.lineInfo = true;
  options.afterRead = [&, outer = options.afterRead](ModuleOp module,
                                                     llvm::SourceMgr &files) {
    if (outer)
      outer(module, files);
    recordSources(files, record.sources);
    recordModule(Stage::Source, module, record);
    remark::RemarkCategories categories;
    categories.analysis = kRemarkCategory.str();
    (void)remark::enableOptimizationRemarks(
        *module.getContext(), std::make_unique<RemarkCollector>(record),
        std::make_unique<remark::RemarkEmittingPolicyAll>(), categories);
    if (getStage(module).value_or(Stage::Source) == Stage::Source)
      return;
    isSource = false;
    emitError(module.getLoc(), "only a program that has been through no stage "
                               "can be explained");
  };
  options.afterStage = [&](Stage stage, ModuleOp module) {
    recordModule(stage, module, record);
  };
  auto compilation =
      Compilation::create(std::move(source), options, diagnostics);
  if (!compilation || !isSource)
    return failure();
  record.arch = &compilation->getArch();
  if (compilation->getVariantNames().empty())
    return success();
  FailureOr<std::string> ptx = compilation->emitPtx();
  if (failed(ptx))
    return failure();
  FailureOr<std::string> report = compilation->reportResources();
  if (failed(report))
    return failure();
  record.ptx = std::move(*ptx);
  record.ptxasReport = std::move(*report);
  return success();
}

static void readResources(StringRef report, Kernel &kernel) {
  StringRef own =
      report.split("Compiling entry function '" + kernel.name + "'").second;
  own = own.split("Compiling entry function").first;
  auto read = [&](StringRef unit) {
    SmallVector<StringRef> parts;
    int64_t number = 0;
    if (llvm::Regex(("([0-9]+) " + unit).str()).match(own, &parts))
      llvm::to_integer(parts[1], number);
    return number;
  };
  kernel.registers = read("registers");
  kernel.spilledBytes = read("bytes spill stores");
  kernel.stackBytes = read("bytes stack frame");
}

static void addKernels(Subject &subject, const Record &record) {
  SmallVector<LaunchOp> launches;
  subject.planned.walk([&](LaunchOp launch) { launches.push_back(launch); });
  std::vector<std::string> names =
      record.kernelNames.lookup(subject.read.getName());
  for (auto [launch, name] : llvm::zip(launches, names)) {
    readResources(record.ptxasReport,
                  subject.kernels.emplace_back(Kernel{launch, name}));
    readInstructions(record.ptx, name, subject);
  }
}

static LogicalResult checkSizeNames(const llvm::StringMap<int64_t> &given,
                                    ArrayRef<Subject> subjects, Location loc) {
  SetVector<StringRef> names;
  for (const Subject &subject : subjects)
    for (const auto &[name, size] : subject.sizes)
      names.insert(name);
  for (StringRef name : given.keys())
    if (!names.contains(name))
      return emitError(loc)
             << "--dim names '" << name << "', but the program has "
             << (names.empty() ? "none" : llvm::join(names, ", "));
  return success();
}

FailureOr<std::string> croq::explain(std::unique_ptr<llvm::MemoryBuffer> source,
                                     CompileOptions options,
                                     const llvm::StringMap<int64_t> &sizes,
                                     raw_ostream &diagnostics) {
  std::string file = source->getBufferIdentifier().str();
  Record record;
  if (failed(compile(std::move(source), options, diagnostics, record)))
    return failure();

  DialectRegistry registry;
  registerAllDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  llvm::SourceMgr noSources;
  DiagnosticPrinter printer(noSources, &context, diagnostics);
  printer.format = options.diagnosticFormat;
  std::map<Stage, OwningOpRef<ModuleOp>> modules;
  for (const auto &[stage, bytecode] : record.modules)
    if (!(modules[stage] = parseSourceString<ModuleOp>(bytecode, &context)))
      return failure();

  std::vector<Subject> subjects;
  SymbolTable checked(*modules[Stage::Checked]),
      planned(*modules[Stage::Planned]);
  for (auto function : modules[Stage::Source]->getOps<func::FuncOp>()) {
    StringRef name = function.getName();
    if (function.isExternal())
      continue;
    Subject &subject = subjects.emplace_back(Subject{
        function, checked.lookup<func::FuncOp>(name),
        planned.lookup<func::FuncOp>(name), record.arch, &record.sources});
    subject.sizes = chooseSizes(subject.checked, sizes);
    subject.remarks = std::move(record.remarks[name]);
    addKernels(subject, record);
  }
  if (failed(checkSizeNames(sizes, subjects, UnknownLoc::get(&context))))
    return failure();

  std::string settings = "--arch " + record.arch->name.str();
  for (const std::string &define : options.import.defines)
    settings += " -D " + define;
  if (!options.runtimeCheck.empty())
    settings += " --runtime-check=" + options.runtimeCheck;
  return writePage(file, settings, subjects);
}
