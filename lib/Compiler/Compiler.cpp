//===- Compiler.cpp - The compile entry point -----------------------------===//

#include "croq/Compiler/Compiler.h"
#include "croq/Compiler/ReadMLIR.h"
#include "croq/Conversion/Passes.h"
#include "croq/Dialect/TileFlow/IR/TileFlowDialect.h"
#include "croq/InitAll.h"
#include "croq/Pipelines/Pipelines.h"
#include "croq/Target/AssemblerErrors.h"
#include "croq/Target/PTX.h"
#include "croq/Target/Toolchain.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace croq;

/// A `gpu.module`, and as much of its code as has been asked for.
struct Compilation::Variant {
  Compilation *owner;
  gpu::GPUModuleOp module;
  bool isLowered;
  DeviceCode code;
  CroqImage image;

  /// Implements CroqImage::compile.
  static const char *fillImage(CroqImage *image, int32_t needsCubin) {
    auto &variant = *static_cast<Variant *>(image->compileState);
    if (failed(variant.owner->compile(variant, needsCubin)))
      return "the kernels did not compile";
    image->ptx = variant.code.ptx.c_str();
    if (needsCubin) {
      image->cubin = variant.code.cubin.data();
      image->cubinSize = variant.code.cubin.size();
    }
    return nullptr;
  }
};

Compilation::Compilation(raw_ostream &diagnostics)
    : context(MLIRContext::Threading::DISABLED),
      handler(sourceMgr, &context, diagnostics) {
  DialectRegistry registry;
  registerAllDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
}

Compilation::~Compilation() = default;

std::unique_ptr<Compilation>
Compilation::create(std::unique_ptr<llvm::MemoryBuffer> source,
                    const CompileOptions &options, raw_ostream &diagnostics) {
  std::unique_ptr<Compilation> self(new Compilation(diagnostics));
  self->handler.format = options.diagnosticFormat;
  self->handler.warnings = options.warnings;
  self->lineInfo = options.lineInfo;
  self->clangFlags = options.clangFlags;
  self->deviceLibrary = options.deviceLibrary;
  self->timingManager.setEnabled(options.timing);
  self->timing = self->timingManager.getRootScope();
  self->sourceMgr.AddNewSourceBuffer(std::move(source), SMLoc());
  // The functions that were read without an error have their own reported.
  bool isRead = succeeded(self->load(options));
  if (!self->module || failed(self->lower(options)) || !isRead ||
      self->handler.hasFatalWarning())
    return nullptr;
  return self;
}

LogicalResult Compilation::load(const CompileOptions &options) {
  TimingScope scope = timing.nest("Read");
  bool isComplete = true;
  module = options.isMlir ? readMLIR(sourceMgr, &context, !options.isOwnMlir)
                          : importCoFunctions(sourceMgr, &context,
                                              options.import, isComplete);
  if (!module || !isComplete)
    return failure();
  if (options.afterRead)
    options.afterRead(*module, sourceMgr);
  return success();
}

LogicalResult
Compilation::runPasses(Operation *op,
                       function_ref<void(OpPassManager &)> build) {
  TimingScope scope = timing.nest(op->getName().getStringRef());
  PassManager passes(op->getName());
  passes.enableTiming(scope);
  // The input was verified when it was read, and croq-opt verifies each pass.
  passes.enableVerifier(false);
  build(passes);
  return passes.run(op);
}

LogicalResult Compilation::lower(const CompileOptions &options) {
  FailureOr<Stage> stage = getStage(*module);
  if (failed(stage))
    return failure();
  bool isLowered = *stage == Stage::NVVM;
  PipelineOptions pipeline{options.arch, /*host=*/!options.kernelsOnly,
                           options.runtimeCheck, options.fastMath};
  if (pipeline.arch.empty() &&
      !(*module)->hasAttr(
          tileflow::TileFlowDialect::ArchAttrHelper::getNameStr()))
    pipeline.arch = options.defaultArch();

  for (Stage next : {Stage::Checked, Stage::Planned, Stage::NVGPU}) {
    if (!options.afterStage || next <= *stage)
      continue;
    if (failed(runPasses(*module, [&](OpPassManager &passes) {
          buildPipeline(passes, next, pipeline);
        })))
      return failure();
    options.afterStage(next, *module);
  }
  if (failed(runPasses(*module, [&](OpPassManager &passes) {
        buildPipeline(passes, Stage::NVGPU, pipeline);
        if (!isLowered)
          buildLowerHost(passes, pipeline);
      })))
    return failure();
  arch = &tileflow::getArch(*module);

  for (auto kernels : module->getOps<gpu::GPUModuleOp>()) {
    auto &variant = variants.emplace_back(std::make_unique<Variant>());
    variant->owner = this;
    variant->module = kernels;
    variant->isLowered = isLowered;
    variant->code.moduleName = kernels.getName();
    variant->image.arch = arch->name.data();
    variant->image.compile = Variant::fillImage;
    variant->image.compileState = variant.get();
  }
  return success();
}

LogicalResult Compilation::lower(Variant &variant) {
  if (!variant.isLowered &&
      failed(runPasses(variant.module, buildLowerKernels)))
    return failure();
  variant.isLowered = true;
  return success();
}

LogicalResult Compilation::check() {
  return success(llvm::all_of(
      variants, [&](auto &variant) { return succeeded(lower(*variant)); }));
}

LogicalResult Compilation::compile(Variant &variant, bool needsCubin) {
  DeviceCode &code = variant.code;
  auto getPtx = [&]() -> FailureOr<StringRef> {
    if (!code.ptx.empty())
      return StringRef(code.ptx);
    FailureOr<StringRef> library = getDeviceLibrary();
    if (failed(library) || failed(lower(variant)))
      return failure();
    TimingScope scope = timing.nest("PTX");
    FailureOr<std::string> ptx =
        translateToPtx(variant.module, {*arch, lineInfo, *library});
    if (failed(ptx))
      return failure();
    return StringRef(code.ptx = std::move(*ptx));
  };
  if (needsCubin && code.cubin.empty()) {
    TimingScope scope;
    std::optional<AssemblerErrorLocator> locator;
    auto makePtx = [&] {
      FailureOr<StringRef> ptx = getPtx();
      scope = timing.nest("ptxas");
      locator.emplace(variant.module, code.ptx);
      return ptx;
    };
    FailureOr<std::string> cubin =
        assemblePtx(variant.module.getLoc(), makePtx, {*arch, lineInfo});
    if (failed(cubin))
      return failure();
    code.cubin = std::move(*cubin);
  } else if (failed(getPtx())) {
    return failure();
  }
  return failure(handler.hasFatalWarning());
}

std::vector<std::string> Compilation::getVariantNames() {
  gpu::GPUModuleOp preferred = getPreferredVariant(*module);
  std::vector<std::string> names;
  for (auto &variant : variants)
    names.insert(variant->module == preferred ? names.begin() : names.end(),
                 variant->code.moduleName);
  return names;
}

FailureOr<DeviceCode> Compilation::emitVariant(StringRef name,
                                               bool needsCubin) {
  auto found = llvm::find_if(variants, [&](auto &variant) {
    return variant->code.moduleName == name;
  });
  if (found == variants.end())
    return module->emitError("the program has no variant '") << name << "'";
  if (failed(compile(**found, needsCubin)))
    return failure();
  return (*found)->code;
}

FailureOr<DeviceCode> Compilation::compileFastVariant(bool needsCubin) {
  if (variants.empty())
    return module->emitError("the program has no kernels");
  return emitVariant(getVariantNames().front(), needsCubin);
}

FailureOr<std::string> Compilation::reportResources() {
  FailureOr<std::string> ptx = emitPtx();
  auto getPtx = [&]() -> FailureOr<StringRef> { return StringRef(*ptx); };
  std::string report;
  ScopedDiagnosticHandler capture(&context, [&](Diagnostic &diagnostic) {
    report += diagnostic.str();
    return success(diagnostic.getSeverity() != DiagnosticSeverity::Error);
  });
  if (failed(ptx) || failed(assemblePtx(module->getLoc(), getPtx,
                                        {.arch = *arch, .isVerbose = true})))
    return failure();
  return report;
}

FailureOr<std::string> Compilation::emitLauncher() {
  TimingScope scope = timing.nest("Host code");
  return emitHostObject(*module, *arch, /*images=*/{}, /*forLibrary=*/false);
}

FailureOr<std::string> Compilation::emitPtx() {
  FailureOr<DeviceCode> code = compileFastVariant(/*needsCubin=*/false);
  if (failed(code))
    return failure();
  return code->ptx;
}

FailureOr<std::string> Compilation::emitCubin() {
  FailureOr<DeviceCode> code = compileFastVariant(/*needsCubin=*/true);
  if (failed(code))
    return failure();
  return code->cubin;
}

FailureOr<std::string> Compilation::compileEverything(bool forLibrary,
                                                      bool needsCubin) {
  SmallVector<DeviceCode> images;
  for (auto &variant : variants) {
    if (failed(compile(*variant, needsCubin)))
      return failure();
    images.push_back(variant->code);
  }
  TimingScope scope = timing.nest("Host code");
  return emitHostObject(*module, *arch, images, forLibrary);
}

FailureOr<std::string> Compilation::emitObject() {
  return compileEverything(/*forLibrary=*/false);
}

FailureOr<std::string>
Compilation::emitSharedLibrary(StringRef runtimeDirectory) {
  FailureOr<std::string> object = compileEverything(/*forLibrary=*/true);
  if (failed(object))
    return failure();
  TimingScope scope = timing.nest("Link");
  return linkSharedLibrary(module->getLoc(), *object, runtimeDirectory);
}

FailureOr<Signatures> Compilation::getSignatures() {
  auto global = module->lookupSymbol<LLVM::GlobalOp>(kSignaturesSymbol);
  auto json = dyn_cast_if_present<StringAttr>(global ? global.getValueOrNull()
                                                     : Attribute());
  if (!json)
    return Signatures{arch->name.str(), {}};
  llvm::Expected<Signatures> signatures =
      parseSignatures(json.getValue().rtrim('\0'));
  if (!signatures)
    return emitError(global.getLoc(), signatures.takeError());
  return std::move(*signatures);
}

LogicalResult Compilation::loadJit() {
  TimingScope scope = timing.nest("Host code");
  FailureOr<std::string> object = emitJitObject(*module);
  if (failed(object))
    return failure();
  llvm::StringMap<CroqImage *> images;
  for (auto &variant : variants)
    images[variant->code.moduleName] = &variant->image;
  if (llvm::Error error = Jit::load(*object, images).moveInto(jit))
    return emitError(module->getLoc(), std::move(error));
  return success();
}

FailureOr<CroqEntry> Compilation::getEntry(StringRef function) {
  if (!jit && failed(loadJit()))
    return failure();
  TimingScope scope = timing.nest("Link");
  llvm::Expected<CroqEntry> entry = jit->lookup(function);
  if (!entry)
    return emitError(module->getLoc(), entry.takeError());
  return *entry;
}
