//===- Pipelines.cpp - Running and resuming stages ------------------------===//

#include "croq/Pipelines/Pipelines.h"
#include "croq/Dialect/TileFlow/IR/Assertions.h"
#include "croq/Dialect/TileFlow/IR/TileFlowDialect.h"
#include "croq/Target/Arch.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassRegistry.h"

namespace croq {
#define GEN_PASS_DEF_RUNSTAGES
#include "croq/Pipelines/Passes.h.inc"
} // namespace croq

using namespace mlir;
using namespace croq;

static constexpr StringLiteral kArchAttr =
    tileflow::TileFlowDialect::ArchAttrHelper::getNameStr();
static constexpr StringLiteral kStageAttr =
    tileflow::TileFlowDialect::StageAttrHelper::getNameStr();
static constexpr StringLiteral kSoundAttr = "tileflow.sound";

namespace {
struct StageInfo {
  Stage stage;
  StringLiteral name;
  StringLiteral pipeline;
  StringLiteral description;
  void (*build)(OpPassManager &, const PipelineOptions &);
};
} // namespace

static constexpr StageInfo kStages[] = {
    {Stage::Checked, "checked", "tileflow-check",
     "Check a program, and resolve its shapes", buildCheck},
    {Stage::Planned, "planned", "tileflow-plan",
     "Choose threads, layouts, barriers and shared memory", buildPlan},
    {Stage::Affine, "affine", "tileflow-lower-to-affine",
     "Lower views and loops to affine, memref and vector", buildLowerToAffine},
    {Stage::NVGPU, "nvgpu", "tileflow-lower-to-nvgpu",
     "Lower kernels to gpu, nvgpu and nvvm", buildLowerToNVGPU},
    {Stage::NVVM, "nvvm", "tileflow-lower-to-nvvm",
     "Lower kernels and host code to llvm and nvvm", buildLowerToNVVM},
};

static FailureOr<Stage> parseStage(Location loc, StringRef name) {
  for (const StageInfo &info : kStages)
    if (info.name == name)
      return info.stage;
  return emitError(loc, "unknown stage '") << name << "'";
}

FailureOr<Stage> croq::getStage(ModuleOp module) {
  auto name = module->getAttrOfType<StringAttr>(kStageAttr);
  return name ? parseStage(module.getLoc(), name) : Stage::Source;
}

static LogicalResult recordArch(ModuleOp module, StringRef name) {
  auto recorded = module->getAttrOfType<StringAttr>(kArchAttr);
  if (name.empty())
    name = recorded ? recorded.getValue() : StringRef(kDefaultArch);
  if (!lookupArch(name))
    return emitError(module.getLoc(), describeUnknownArch(name));
  if (recorded && recorded != name)
    return emitError(module.getLoc(), "this IR is for ")
           << recorded.getValue() << ", not " << name;
  module->setAttr(kArchAttr, StringAttr::get(module.getContext(), name));
  return success();
}

/// The checks are made in the first stage, so the level is fixed from then on.
static LogicalResult recordRuntimeCheck(ModuleOp module, StringRef name,
                                        Stage done) {
  if (name.empty())
    return success();
  auto level = tileflow::parseRuntimeCheck(name);
  if (!level)
    return emitError(module.getLoc(),
                     tileflow::describeUnknownRuntimeCheck(name));
  if (done != Stage::Source && level != tileflow::getRuntimeCheck(module))
    return emitError(module.getLoc(), "this IR was checked with another level "
                                      "of run-time checks than '")
           << name << "'";
  module->setAttr(tileflow::kRuntimeCheckAttr,
                  StringAttr::get(module.getContext(), name));
  return success();
}

namespace {
/// Ends a stage's passes on a function, which only one without errors reaches.
struct MarkSound : PassWrapper<MarkSound, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MarkSound)
  StringRef getName() const override { return "MarkSound"; }
  void runOnOperation() override {
    getOperation()->setAttr(kSoundAttr, UnitAttr::get(&getContext()));
  }
};
} // namespace

/// Clears the marks, and erases the functions that have none.
static void keepSoundFunctions(ModuleOp module) {
  for (func::FuncOp function :
       llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (!function->removeAttr(kSoundAttr))
      function.erase();
}

namespace {
struct RunStages : croq::impl::RunStagesBase<RunStages> {
  using Base::Base;

  OpPassManager buildStage(const StageInfo &info) const {
    OpPassManager passes(ModuleOp::getOperationName());
    info.build(passes, {arch, host, runtimeCheck, fastMath});
    return passes;
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<tileflow::TileFlowDialect>();
    for (const StageInfo &info : kStages) {
      buildStage(info).getDependentDialects(registry);
      if (info.name == until)
        break;
    }
  }

  LogicalResult runStages(ModuleOp module) {
    FailureOr<Stage> done = getStage(module);
    FailureOr<Stage> last = parseStage(module.getLoc(), until);
    if (failed(done) || failed(last) || failed(recordArch(module, arch)) ||
        failed(recordRuntimeCheck(module, runtimeCheck, *done)))
      return failure();

    // Some upstream patterns report an error and then claim success.
    bool sawError = false;
    ScopedDiagnosticHandler watcher(&getContext(), [&](Diagnostic &diagnostic) {
      sawError |= diagnostic.getSeverity() == DiagnosticSeverity::Error;
      return failure();
    });
    // Timers know a pass by its address, so finished passes stay allocated.
    SmallVector<OpPassManager, std::size(kStages)> stages;
    for (const StageInfo &info : kStages) {
      if (info.stage <= *done || info.stage > *last)
        continue;
      OpPassManager &passes = stages.emplace_back(buildStage(info));
      bool isPerFunction = info.stage <= Stage::Planned;
      if (isPerFunction)
        passes.addNestedPass<func::FuncOp>(std::make_unique<MarkSound>());
      bool hasFailed = failed(runPipeline(passes, module));
      sawError |= hasFailed;
      if (isPerFunction)
        keepSoundFunctions(module);
      else if (hasFailed || (sawError && info.stage >= Stage::NVGPU))
        return failure();
      module->setAttr(kStageAttr, StringAttr::get(&getContext(), info.name));
    }
    return failure(sawError);
  }

  void runOnOperation() override {
    if (failed(runStages(getOperation())))
      signalPassFailure();
  }
};

struct PipelineFlags : PassPipelineOptions<PipelineFlags> {
  Option<std::string> arch{*this, "arch",
                           llvm::cl::desc("The target (default: sm_90a)")};
  Option<bool> host{
      *this, "host", llvm::cl::init(true),
      llvm::cl::desc("If false, keep only the fast variant of the kernels")};
  Option<std::string> runtimeCheck{
      *this, "runtime-check",
      llvm::cl::desc("none, entry, low, medium, high or all (the default)")};
  Option<bool> fastMath{
      *this, "fast-math",
      llvm::cl::desc("Fuse and approximate float arithmetic in kernels")};
};
} // namespace

void croq::buildPipeline(OpPassManager &passes, Stage until,
                         const PipelineOptions &options) {
  for (const StageInfo &info : kStages)
    if (info.stage == until)
      passes.addPass(
          createRunStages({info.name.str(), options.arch, options.host,
                           options.runtimeCheck, options.fastMath}));
}

static void registerPipeline(StringRef name, StringRef description,
                             Stage until) {
  PassPipelineRegistration<PipelineFlags>(
      name, description,
      [until](OpPassManager &passes, const PipelineFlags &flags) {
        buildPipeline(
            passes, until,
            {flags.arch, flags.host, flags.runtimeCheck, flags.fastMath});
      });
}

void croq::registerPipelines() {
  registerPass([] { return createRunStages(); });
  for (const StageInfo &info : kStages)
    registerPipeline(info.pipeline, info.description, info.stage);
  registerPipeline("tileflow-to-nvvm-pipeline", "Run every remaining stage",
                   Stage::NVVM);
}
