//===- Compile.cpp - Source to a shared library ---------------------------===//

#include "Module.h"
#include "croq/Compiler/Compiler.h"
#include "croq/Target/Toolchain.h"

#include "mlir/Bytecode/BytecodeReader.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace croq;

namespace {
struct Output {
  std::string diagnostics;
  std::optional<std::string> library;
  std::string mlir, ptx, cubin;
  /// The path and the content of each file that was included.
  std::vector<std::pair<std::string, std::string>> includes;
};
} // namespace

static Output compile(std::unique_ptr<llvm::MemoryBuffer> source,
                      CompileOptions options,
                      const std::string &runtimeDirectory) {
  Output output;
  options.afterRead = [&](mlir::ModuleOp module, llvm::SourceMgr &sources) {
    llvm::raw_string_ostream text(output.mlir);
    module.print(text);
    for (unsigned id = 2; id <= sources.getNumBuffers(); ++id) {
      if (!sources.getParentIncludeLoc(id).isValid())
        continue;
      const llvm::MemoryBuffer &file = *sources.getMemoryBuffer(id);
      output.includes.emplace_back(file.getBufferIdentifier(),
                                   file.getBuffer());
    }
  };
  std::string log;
  llvm::raw_string_ostream diagnostics(log);
  auto compilation =
      Compilation::create(std::move(source), options, diagnostics);
  if (compilation)
    output.library = compilation->emitSharedLibrary(runtimeDirectory);
  output.diagnostics = log;
  if (output.library) {
    // Both are already made, unless the program has no kernels.
    output.ptx = compilation->emitPtx().value_or("");
    output.cubin = compilation->emitCubin().value_or("");
  }
  return output;
}

static py::dict toPython(const Output &output) {
  using namespace py::literals;
  py::list includes;
  for (const auto &[path, content] : output.includes)
    includes.append(py::make_tuple(py::bytes(path), py::bytes(content)));
  py::object library = py::none();
  if (output.library)
    library = py::bytes(*output.library);
  return py::dict("diagnostics"_a = py::bytes(output.diagnostics),
                  "library"_a = library, "mlir"_a = py::bytes(output.mlir),
                  "ptx"_a = py::bytes(output.ptx),
                  "cubin"_a = py::bytes(output.cubin), "includes"_a = includes);
}

void croq::python::populateCompile(py::module_ &module) {
  using Strings = std::vector<std::string>;
  module.def(
      "compile",
      [](std::string_view source, const std::string &name, bool isMlir,
         Strings defines, Strings includeDirs, std::string arch,
         const std::string &defaultArch, bool lineInfo,
         std::string runtimeCheck, const std::string &runtimeDirectory) {
        auto buffer = llvm::MemoryBuffer::getMemBufferCopy(source, name);
        CompileOptions options;
        options.import.defines = std::move(defines);
        options.import.includeDirs = std::move(includeDirs);
        options.arch = std::move(arch);
        options.defaultArch = [&] { return defaultArch; };
        options.isMlir = isMlir || mlir::isBytecode(*buffer);
        options.lineInfo = lineInfo;
        options.runtimeCheck = std::move(runtimeCheck);
        Output output;
        {
          py::gil_scoped_release unlocked;
          output = compile(std::move(buffer), options, runtimeDirectory);
        }
        return toPython(output);
      },
      py::arg("source"), py::arg("name"), py::arg("is_mlir"),
      py::arg("defines"), py::arg("include_dirs"), py::arg("arch"),
      py::arg("default_arch"), py::arg("line_info"), py::arg("runtime_check"),
      py::arg("runtime_directory"));

  module.def("find_tools", [] {
    py::dict paths;
    for (auto [variable, find] :
         {std::make_pair("CROQ_PTXAS", &findPtxas),
          std::make_pair("CROQ_LIBDEVICE", &findLibdevice),
          std::make_pair("CROQ_CC", &findCCompiler)})
      paths[variable] = llvm::expectedToOptional(find());
    return paths;
  });
}
