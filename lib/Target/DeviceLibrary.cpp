//===- DeviceLibrary.cpp - Linking device functions in C++ ----------------===//

#include "DeviceLibrary.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

/// With 32-bit pointers to local memory, LLVM 22 crashes on a call that passes
/// a struct by value. So the callee gets its address, and makes the copy.
static void copyStructsInCallee(Function &function) {
  for (Argument &argument : function.args()) {
    Type *type = argument.getParamByValType();
    if (!type)
      continue;
    argument.removeAttr(Attribute::ByVal);
    if (function.isDeclaration())
      continue;
    argument.removeAttr(Attribute::ReadNone);
    argument.removeAttr(Attribute::WriteOnly);
    function.setMemoryEffects(function.getMemoryEffects() |
                              MemoryEffects::argMemOnly(ModRefInfo::Ref));
    IRBuilder<> builder(&function.front().front());
    AllocaInst *copy = builder.CreateAlloca(type);
    copy->setAlignment(
        std::max(copy->getAlign(), argument.getParamAlign().valueOrOne()));
    argument.replaceAllUsesWith(copy);
    builder.CreateMemCpy(copy, copy->getAlign(), &argument,
                         argument.getParamAlign(),
                         function.getDataLayout().getTypeAllocSize(type));
  }
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call)
      continue;
    // A tail call promises not to see the caller's stack.
    call->setTailCall(false);
    for (unsigned position : seq(call->arg_size()))
      call->removeParamAttr(position, Attribute::ByVal);
  }
}

/// The functions and variables that `root` refers to, directly or not, and the
/// constants on the way.
static SetVector<const Constant *> getReached(const Function &root) {
  SetVector<const Constant *> reached;
  auto addOperands = [&](const User &user) {
    for (const Value *operand : user.operand_values())
      if (const auto *constant = dyn_cast<Constant>(operand))
        reached.insert(constant);
  };
  reached.insert(&root);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (const auto *function = dyn_cast<Function>(reached[next]))
      for_each(instructions(*function), addOperands);
    else
      addOperands(*reached[next]);
  }
  return reached;
}

/// libdevice and the driver define some functions, and a launch gives the
/// dynamic shared memory.
static bool isMissing(const GlobalValue &symbol) {
  constexpr unsigned kSharedSpace = 3;
  StringRef name = symbol.getName();
  return symbol.isDeclaration() && symbol.getAddressSpace() != kSharedSpace &&
         !name.starts_with("llvm.") && !name.starts_with("__nv_") &&
         !is_contained({"__nvvm_reflect", "__assertfail", "vprintf"}, name);
}

static bool tellsThreadsApart(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call)
    return instruction.isAtomic() || instruction.isVolatile();
  if (!call->getCalledFunction())
    return true;
  static constexpr StringRef kDivergent[] = {
      ".tid.", ".lane", ".warpid", "clock", "timer", "shfl", "mask", "atomic"};
  StringRef name = call->getCalledFunction()->getName();
  return name.starts_with("llvm.nvvm.") &&
         any_of(kDivergent,
                [&](StringRef part) { return name.contains(part); });
}

static LogicalResult checkCallee(mlir::LLVM::LLVMFuncOp declaration,
                                 const Module &module, const Module &library) {
  auto emitError = [&] { return mlir::emitError(declaration.getLoc()); };
  const Function *callee = library.getFunction(declaration.getName());
  if (!callee || callee->hasLocalLinkage())
    return emitError() << "the C++ defines no 'extern \"C\"' device function '"
                       << declaration.getName() << "'";
  if (callee->getFunctionType() !=
      module.getFunction(declaration.getName())->getFunctionType())
    return emitError() << "the C++ defines '" << declaration.getName()
                       << "' with other types than it is called with";

  for (const Constant *constant : getReached(*callee)) {
    const auto *symbol = dyn_cast<GlobalValue>(constant);
    if (symbol && isMissing(*symbol))
      return emitError() << "this call needs '" << demangle(symbol->getName())
                         << "', which the file does not define";
    const auto *function = dyn_cast<Function>(constant);
    if (function && declaration->hasAttr(croq::tileflow::kUniformAttr) &&
        any_of(instructions(*function), tellsThreadsApart))
      return emitError()
             << "this function can tell threads apart, but its definition does "
                "not show that; write '(void)threadIdx;' in it, outside any "
                "'#if'";
  }
  return success();
}

LogicalResult croq::linkDeviceLibrary(mlir::gpu::GPUModuleOp kernels,
                                      Module &module, StringRef bitcode) {
  Expected<std::unique_ptr<Module>> library =
      parseBitcodeFile({bitcode, "C++"}, module.getContext());
  if (!library)
    return mlir::emitError(kernels.getLoc())
           << "cannot read what clang made, which must be of LLVM "
           << LLVM_VERSION_MAJOR
           << " or older: " << toString(library.takeError());
  bool isValid = true;
  for (auto function : kernels.getOps<mlir::LLVM::LLVMFuncOp>()) {
    if (function->hasAttr(croq::tileflow::kCalleeAttr))
      isValid &= succeeded(checkCallee(function, module, **library));
    // A device function may be named like a kernel.
    else if (GlobalValue *other = (*library)->getNamedValue(function.getName());
             other && !function.isExternal())
      other->setName("croq_device_" + function.getName());
  }
  if (!isValid)
    return failure();

  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  for_each(**library, copyStructsInCallee);
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded))
    return mlir::emitError(kernels.getLoc(),
                           "cannot link the device functions");
  return success();
}
