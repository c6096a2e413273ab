//===- Jit.cpp - Host code in this process --------------------------------===//

#include "croq/Target/Jit.h"
#include "croq/Target/Host.h"
#include "croq/Target/Signature.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

using namespace croq;
using namespace llvm;

static orc::SymbolMap getSymbols(orc::LLJIT &engine,
                                 const StringMap<CroqImage *> &images,
                                 bool withRuntime) {
  orc::SymbolMap symbols;
  auto define = [&](StringRef name, auto *address) {
    symbols[engine.mangleAndIntern(name)] = {
        orc::ExecutorAddr::fromPtr(address), JITSymbolFlags::Exported};
  };
  if (withRuntime) {
#define CROQ_RUNTIME_FUNCTION(name) define(#name, &(name));
#include "croq/Target/RuntimeFunctions.def"
  }
  for (const auto &[name, image] : images)
    define((kImagePrefix + name).str(), image);
  return symbols;
}

Jit::Jit(std::unique_ptr<orc::LLJIT> engine) : engine(std::move(engine)) {}
Jit::~Jit() = default;

Expected<std::unique_ptr<Jit>> Jit::load(StringRef object,
                                         const StringMap<CroqImage *> &images,
                                         const char *runtimeLibrary) {
  initializeHostTarget();
  // Host code has no static constructors, so it needs no platform.
  auto engine =
      orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create();
  if (!engine)
    return engine.takeError();
  if (Error error = (*engine)->getMainJITDylib().define(
          orc::absoluteSymbols(getSymbols(**engine, images, !runtimeLibrary))))
    return error;
  if (runtimeLibrary) {
    auto runtime = orc::DynamicLibrarySearchGenerator::Load(
        runtimeLibrary, (*engine)->getDataLayout().getGlobalPrefix());
    if (!runtime)
      return runtime.takeError();
    (*engine)->getMainJITDylib().addGenerator(std::move(*runtime));
  }
  if (Error error =
          (*engine)->addObjectFile(MemoryBuffer::getMemBufferCopy(object)))
    return error;
  return std::unique_ptr<Jit>(new Jit(std::move(*engine)));
}

Expected<CroqEntry> Jit::lookup(StringRef function) {
  Expected<orc::ExecutorAddr> address =
      engine->lookup((kEntryPrefix + function).str());
  if (!address)
    return address.takeError();
  return address->toPtr<CroqEntry>();
}
