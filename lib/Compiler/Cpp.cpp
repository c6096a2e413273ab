//===- Cpp.cpp - The steps of a compilation that run clang ----------------===//

#include "croq/Compiler/Compiler.h"
#include "croq/Dialect/TileFlow/IR/ForeignOps.h"
#include "croq/Target/Clang.h"

using namespace mlir;
using namespace croq;

FailureOr<StringRef> Compilation::getDeviceLibrary() {
  auto source =
      (*module)->getAttrOfType<StringAttr>(tileflow::kDeviceSourceAttr);
  if (!source || !deviceLibrary.empty())
    return StringRef(deviceLibrary);

  std::vector<std::string> includeDirs;
  if (auto list =
          (*module)->getAttrOfType<ArrayAttr>(tileflow::kIncludeDirsAttr))
    for (Attribute directory : list)
      if (auto name = dyn_cast<StringAttr>(directory))
        includeDirs.push_back(name.str());
  TimingScope scope = timing.nest("C++ device code");
  ClangJob clang(module->getLoc(), includeDirs, clangFlags);
  FailureOr<std::string> bitcode = clang.compileForDevice(source, *arch);
  if (failed(bitcode))
    return failure();
  llvm::append_range(cppHeaders, clang.getHeaders());
  deviceLibrary = std::move(*bitcode);
  return StringRef(deviceLibrary);
}

FailureOr<std::string> Compilation::emitProgram(const CppSource &cpp,
                                                const ProgramOptions &options) {
  ClangJob clang(module->getLoc(), cpp.includeDirs, clangFlags);
  if (failed(clang.startForHost(cpp.text, options.device)))
    return failure();
  FailureOr<std::string> kernels = compileEverything(
      /*forLibrary=*/false, /*needsCubin=*/options.device != "sim");
  if (failed(kernels))
    return failure();
  TimingScope scope = timing.nest("C++ host code");
  FailureOr<std::string> program =
      clang.link(*kernels, options.runtimeDirectory);
  llvm::append_range(cppHeaders, clang.getHeaders());
  if (handler.hasFatalWarning())
    return failure();
  return program;
}
