//===- Host.cpp - Host code generation ------------------------------------===//

#include "croq/Target/Host.h"
#include "BFloat16.h"
#include "CodeGen.h"
#include "croq/Target/Signature.h"
#include "croq/Target/Toolchain.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/IR/Constants.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace croq;

static constexpr StringLiteral kPipeline =
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>)";

void croq::initializeHostTarget() {
  static llvm::once_flag once;
  llvm::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
}

static std::unique_ptr<llvm::TargetMachine>
createMachine(llvm::CodeGenOptLevel level) {
  initializeHostTarget();
  llvm::Triple triple(llvm::sys::getProcessTriple());
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(triple, /*CPU=*/"", /*Features=*/"", {},
                                  llvm::Reloc::PIC_, std::nullopt, level));
}

static FailureOr<std::string>
emitObject(ModuleOp module, llvm::CodeGenOptLevel level,
           function_ref<void(llvm::Module &)> complete) {
  // The translation walks nested modules too, and these may not be lowered yet.
  OwningOpRef<ModuleOp> host = ModuleOp::create(module.getLoc());
  for (Operation &op : module)
    if (!isa<gpu::GPUModuleOp>(op))
      host->push_back(op.clone());

  std::unique_ptr<llvm::TargetMachine> machine = createMachine(level);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> llvmModule =
      translateForMachine(*host, *machine, context);
  if (!llvmModule)
    return failure();
  complete(*llvmModule);
  defineBFloat16Rounding(*llvmModule);
  if (level != llvm::CodeGenOptLevel::None)
    runLLVMPasses(*llvmModule, *machine, kPipeline);
  return emitMachineCode(module.getLoc(), *llvmModule, *machine,
                         llvm::CodeGenFileType::ObjectFile);
}

static llvm::Constant *embedBytes(llvm::Module &module, StringRef bytes) {
  llvm::Constant *data =
      llvm::ConstantDataArray::getString(module.getContext(), bytes);
  auto *global =
      new llvm::GlobalVariable(module, data->getType(), /*isConstant=*/true,
                               llvm::GlobalValue::PrivateLinkage, data);
  // The driver reads a cubin's ELF headers in place.
  global->setAlignment(llvm::Align(16));
  return global;
}

/// Gives a value to the CroqImage that the launcher declared for `code`.
static void defineImage(llvm::Module &module, const Arch &arch,
                        const DeviceCode &code) {
  llvm::GlobalVariable *image =
      module.getNamedGlobal((kImagePrefix + code.moduleName).str());
  if (!image)
    return;
  constexpr size_t restBytes = sizeof(CroqImage) - offsetof(CroqImage, compile);
  llvm::LLVMContext &context = module.getContext();
  image->replaceInitializer(llvm::ConstantStruct::getAnon(
      {embedBytes(module, arch.name), embedBytes(module, code.ptx),
       code.cubin.empty()
           ? llvm::ConstantPointerNull::get(llvm::PointerType::get(context, 0))
           : embedBytes(module, code.cubin),
       llvm::ConstantInt::get(context, APInt(64, code.cubin.size())),
       llvm::ConstantAggregateZero::get(
           llvm::ArrayType::get(llvm::Type::getInt8Ty(context), restBytes))}));
  image->setLinkage(llvm::GlobalValue::InternalLinkage);
  image->setAlignment(llvm::Align::Of<CroqImage>());
}

FailureOr<std::string> croq::emitHostObject(ModuleOp module, const Arch &arch,
                                            ArrayRef<DeviceCode> images,
                                            bool forLibrary) {
  return emitObject(
      module, llvm::CodeGenOptLevel::Less, [&](llvm::Module &llvmModule) {
        for (const DeviceCode &code : images)
          defineImage(llvmModule, arch, code);
        auto *signatures = llvmModule.getNamedGlobal(kSignaturesSymbol);
        if (signatures && !forLibrary)
          signatures->eraseFromParent();
      });
}

FailureOr<std::string> croq::linkSharedLibrary(Location loc, StringRef object,
                                               StringRef runtimeDirectory) {
  return runFileToFile(
      loc, findCCompiler(),
      {"-shared", "-L", runtimeDirectory, "-lCroqRuntime", "-lm",
       "-Wl,-z,defs"},
      [&] { return object; }, "o");
}

FailureOr<std::string> croq::emitJitObject(ModuleOp module) {
  return emitObject(module, llvm::CodeGenOptLevel::None, [](llvm::Module &) {});
}
