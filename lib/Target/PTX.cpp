//===- PTX.cpp - Device code generation -----------------------------------===//

#include "croq/Target/PTX.h"
#include "CodeGen.h"
#include "DeviceLibrary.h"
#include "croq/Target/Toolchain.h"

#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace croq;

/// What kernels need of -O3, in a fraction of its time. The back end adds
/// the merging of adjacent accesses.
static constexpr StringLiteral kPipeline =
    "nvvm-reflect,always-inline,globaldce,"
    "function("
    "nvvm-intr-range,sroa,early-cse,simplifycfg,"
    "instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),"
    "croq-unroll-array-loops,loop(loop-unroll-full),"
    "loop-unroll<O3;no-partial;no-peeling;no-runtime>,"
    "sroa,loop(indvars,loop-deletion),infer-address-spaces,correlated-"
    "propagation,gvn<no-pre;no-load-pre>,"
    "instcombine<no-verify-fixpoint>,loop-mssa(licm),croq-reduce-strength,"
    "adce,simplifycfg)";

/// For settings that LLVM offers in no other way.
static void setLLVMOption(StringRef name, StringRef value) {
  llvm::cl::getRegisteredOptions()[name]->addOccurrence(0, name, value);
}

static void initializeNVPTX() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  setLLVMOption("nvptx-short-ptr", "true");
  // Code that is merged or moved keeps a line, for profiles and reports.
  setLLVMOption("pick-merged-source-locations", "true");
  setLLVMOption("use-unknown-locations", "Disable");
  // Below this many blocks, CodeGenPrepare starts over after each change.
  setLLVMOption("cgpp-huge-func", "128");
  // libdevice otherwise takes approximate roots and quotients.
  setLLVMOption("nvvm-reflect-add", "__CUDA_PREC_SQRT=1");
  setLLVMOption("nvvm-reflect-add", "__CUDA_PREC_DIV=1");
}

static std::unique_ptr<llvm::TargetMachine> createMachine(const Arch &arch) {
  static llvm::once_flag once;
  llvm::call_once(once, initializeNVPTX);

  llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  llvm::TargetOptions options;
  // Only operations marked `contract` become fused multiply-adds.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, arch.name, "+ptx" + std::to_string(arch.ptxVersion), options,
      std::nullopt));
}

namespace {
/// Strength reduction gives each access of an unrolled copy a 64-bit pointer of
/// its own, which lives beside the accumulators for the whole loop. ptxas does
/// the same where it has the registers.
struct NoStrengthReduction : llvm::OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef name, StringRef) const override {
    return name != "Loop Strength Reduction" &&
           !(isSprawling && (name == "slsr" || name == "codegenprepare"));
  }
  /// Also leaves out two passes that would take quadratic time.
  bool isSprawling = false;
};
} // namespace

/// Whether it has very many blocks, or a very long chain of integer operations.
static bool isSprawling(const llvm::Function &function) {
  constexpr unsigned kMaxBlocks = 512, kMaxLength = 128;
  llvm::DenseMap<const llvm::Value *, unsigned> lengths;
  for (const llvm::Instruction &instruction : llvm::instructions(function)) {
    if (!isa<llvm::BinaryOperator, llvm::CastInst>(instruction) ||
        !instruction.getType()->isIntegerTy())
      continue;
    unsigned longest = 0;
    for (const llvm::Value *operand : instruction.operands())
      longest = std::max(longest, lengths.lookup(operand));
    if ((lengths[&instruction] = longest + 1) > kMaxLength)
      return true;
  }
  return function.size() > kMaxBlocks;
}

static bool callsLibdevice(const llvm::Module &module) {
  return llvm::any_of(module, [](const llvm::Function &function) {
    return function.isDeclaration() && !function.use_empty() &&
           function.getName().starts_with("__nv_");
  });
}

/// Reads only the functions that `module` reaches.
static llvm::Error linkLibdevice(llvm::Module &module) {
  llvm::Expected<std::string> path = findLibdevice();
  if (!path)
    return path.takeError();
  auto buffer = llvm::MemoryBuffer::getFile(*path);
  if (!buffer)
    return llvm::createFileError(*path, buffer.getError());
  auto library = llvm::getLazyBitcodeModule(**buffer, module.getContext());
  if (!library)
    return llvm::createFileError(*path, library.takeError());
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library),
                                llvm::Linker::LinkOnlyNeeded))
    return llvm::createStringError("cannot link '" + *path + "'");
  return llvm::Error::success();
}

static void setAttributes(llvm::Function &function) {
  if (function.getCallingConv() != llvm::CallingConv::PTX_Kernel) {
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (!function.hasFnAttribute(llvm::Attribute::NoInline))
      function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
  // Inline PTX may be a collective instruction, which must not be moved into
  // divergent code, and the LLVM dialect has no way to say so.
  function.setConvergent();
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (auto *call = dyn_cast<llvm::CallInst>(&instruction))
      if (call->isInlineAsm())
        call->setConvergent();
}

/// ptxas cannot read a `.file` that holds a double quote, escaped or not.
static void replaceQuotesInFileNames(Operation *root) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](FileLineColLoc loc) -> Attribute {
    std::string name = loc.getFilename().str();
    llvm::replace(name, '"', '\'');
    return FileLineColLoc::get(loc.getContext(), name, loc.getLine(),
                               loc.getColumn());
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/false,
                                        /*replaceLocs=*/true);
}

/// Locations reach LLVM only inside a debug scope. The pass that adds scopes
/// takes a builtin module, so this puts a copy of the kernels in one.
static std::unique_ptr<llvm::Module>
translateWithLines(gpu::GPUModuleOp module, llvm::TargetMachine &machine,
                   llvm::LLVMContext &context) {
  OwningOpRef<ModuleOp> wrapper = ModuleOp::create(module.getLoc());
  Operation *copy = module->clone();
  wrapper->push_back(copy);
  replaceQuotesInFileNames(*wrapper);
  PassManager passes(module.getContext());
  passes.enableVerifier(false);
  passes.addPass(LLVM::createDIScopeForLLVMFuncOpPass(
      {LLVM::DIEmissionKind::DebugDirectivesOnly}));
  if (failed(passes.run(*wrapper)))
    return nullptr;
  return translateForMachine(copy, machine, context);
}

FailureOr<std::string> croq::translateToPtx(gpu::GPUModuleOp module,
                                            const PtxOptions &options) {
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(options.arch);
  NoStrengthReduction gate;
  llvm::LLVMContext context;
  context.setOptPassGate(gate);
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> llvmModule =
      options.lineInfo ? translateWithLines(module, *machine, context)
                       : translateForMachine(module, *machine, context);
  if (!llvmModule)
    return failure();

  if (!options.deviceLibrary.empty() &&
      failed(linkDeviceLibrary(module, *llvmModule, options.deviceLibrary)))
    return failure();
  if (callsLibdevice(*llvmModule))
    if (llvm::Error error = linkLibdevice(*llvmModule))
      return emitError(module.getLoc(), std::move(error));
  for (llvm::Function &function : *llvmModule)
    if (!function.isDeclaration())
      setAttributes(function);

  runLLVMPasses(*llvmModule, *machine, kPipeline);
  gate.isSprawling = llvm::any_of(*llvmModule, isSprawling);
  return emitMachineCode(module.getLoc(), *llvmModule, *machine,
                         llvm::CodeGenFileType::AssemblyFile);
}

FailureOr<std::string> croq::assemblePtx(Location loc, InputMaker makePtx,
                                         const PtxOptions &options) {
  SmallVector<StringRef> arguments = {"--gpu-name", options.arch.name,
                                      "--warn-on-spills"};
  if (options.lineInfo)
    arguments.push_back("--generate-line-info");
  if (options.isVerbose)
    arguments.push_back("--verbose");
  return runFileToFile(loc, findPtxas(), arguments, makePtx, "ptx");
}
