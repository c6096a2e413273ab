//===- DeviceLibrary.cpp - Linking device functions in C++ ----------------===//

#include "DeviceLibrary.h"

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

static bool isProvided(StringRef name) {
  return name.starts_with("llvm.") || name.starts_with("__nv_") ||
         is_contained({"__nvvm_reflect", "__assertfail", "vprintf"}, name);
}

Error croq::linkDeviceLibrary(Module &module, StringRef bitcode) {
  Expected<std::unique_ptr<Module>> library =
      parseBitcodeFile({bitcode, "C++"}, module.getContext());
  if (!library)
    return createStringError("cannot read what clang made, which must be of "
                             "LLVM " LLVM_VERSION_STRING " or older: " +
                             toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  for (Function &function : **library) {
    copyStructsInCallee(function);
    Function *declared = module.getFunction(function.getName());
    if (!declared || function.hasLocalLinkage() || function.isDeclaration())
      continue;
    if (!declared->isDeclaration())
      return createStringError("'" + function.getName() +
                               "' names both a kernel and a device function");
    if (declared->getFunctionType() != function.getFunctionType())
      return createStringError("the C++ defines '" + function.getName() +
                               "' with other types than it is called with");
  }
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link the device functions");

  for (const GlobalObject &symbol : module.global_objects()) {
    constexpr unsigned kSharedSpace = 3;
    if (symbol.isDeclaration() && !symbol.use_empty() &&
        !isProvided(symbol.getName()) &&
        symbol.getAddressSpace() != kSharedSpace)
      return createStringError("device code uses '" +
                               demangle(symbol.getName()) +
                               "', which this file does not define");
  }
  return Error::success();
}
