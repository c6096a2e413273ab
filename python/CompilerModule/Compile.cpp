//===- Compile.cpp - The steps of a compilation, for Python ---------------===//

#include "Module.h"
#include "croq/Compiler/Compiler.h"
#include "croq/Target/Toolchain.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/ADT/StringExtras.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace croq;
using namespace py::literals;

/// Bytes, by name.
using Outputs = std::map<std::string, std::string>;
using Step = llvm::function_ref<mlir::LogicalResult(Compilation &, Outputs &)>;

/// `from` is a croq.compiler._Options.
static CompileOptions readOptions(py::handle from) {
  using Strings = std::vector<std::string>;
  CompileOptions options;
  options.import.defines = from.attr("defines").cast<Strings>();
  options.import.includeDirs = from.attr("include_dirs").cast<Strings>();
  options.arch = from.attr("arch").cast<std::string>();
  options.defaultArch = [arch = from.attr("default_arch").cast<std::string>()] {
    return arch;
  };
  options.isMlir = from.attr("is_mlir").cast<bool>();
  options.lineInfo = from.attr("line_info").cast<bool>();
  options.fastMath = from.attr("fast_math").cast<bool>();
  options.runtimeCheck = from.attr("runtime_check").cast<std::string>();
  return options;
}

static py::dict toPython(const Outputs &outputs) {
  py::dict result;
  for (const auto &[name, bytes] : outputs)
    result[py::str(name)] = py::bytes(bytes);
  return result;
}

/// Runs `step` without the GIL. Raises croq.CompileError if it fails.
static py::dict run(std::string_view source, py::handle settings,
                    llvm::function_ref<void(CompileOptions &)> adjust,
                    Step step) {
  auto buffer = llvm::MemoryBuffer::getMemBufferCopy(
      source, settings.attr("name").cast<std::string>());
  CompileOptions options = readOptions(settings);
  options.isMlir |= mlir::isBytecode(*buffer);
  adjust(options);
  Outputs outputs;
  bool hasFailed = false;
  {
    py::gil_scoped_release unlocked;
    llvm::raw_string_ostream diagnostics(outputs["diagnostics"]);
    auto compilation =
        Compilation::create(std::move(buffer), options, diagnostics);
    hasFailed = !compilation || failed(step(*compilation, outputs));
  }
  if (hasFailed)
    python::raiseCompileError(outputs["diagnostics"]);
  return toPython(outputs);
}

static mlir::LogicalResult emitVariant(Compilation &compilation,
                                       llvm::StringRef name, Outputs &outputs) {
  mlir::FailureOr<DeviceCode> code =
      compilation.emitVariant(name, /*needsCubin=*/true);
  if (failed(code))
    return mlir::failure();
  outputs["ptx"] = std::move(code->ptx);
  outputs["cubin"] = std::move(code->cubin);
  return mlir::success();
}

/// The later steps start from the bytecode of the program as it was read, so
/// that they cannot see another version of an include.
static py::tuple compileKernels(std::string_view source, py::handle settings) {
  std::string bytecode;
  std::vector<std::pair<std::string, std::string>> includes;
  auto afterRead = [&](mlir::ModuleOp module, llvm::SourceMgr &sources) {
    llvm::raw_string_ostream os(bytecode);
    (void)writeBytecodeToFile(module, os);
    for (unsigned id = 2; id <= sources.getNumBuffers(); ++id) {
      const llvm::MemoryBuffer &file = *sources.getMemoryBuffer(id);
      if (sources.getParentIncludeLoc(id).isValid())
        includes.emplace_back(file.getBufferIdentifier(), file.getBuffer());
    }
  };
  py::dict results = run(
      source, settings,
      [&](CompileOptions &options) {
        options.kernelsOnly = true;
        options.afterRead = afterRead;
      },
      [&](Compilation &compilation, Outputs &outputs) {
        std::vector<std::string> names = compilation.getVariantNames();
        outputs.insert({{"bytecode", bytecode},
                        {"arch", compilation.getArch().name.str()},
                        {"variant", names.empty() ? "" : names.front()},
                        {"ptx", ""},
                        {"cubin", ""}});
        if (!names.empty() &&
            failed(emitVariant(compilation, names.front(), outputs)))
          return mlir::failure();
        outputs["device_library"] = compilation.getDeviceLibrary().value_or("");
        for (const std::string &path : compilation.getCppHeaders())
          if (auto file = llvm::MemoryBuffer::getFile(path))
            includes.emplace_back(path, (*file)->getBuffer());
        return mlir::success();
      });
  py::dict contents;
  for (const auto &[path, content] : includes)
    contents[py::bytes(path)] = py::bytes(content);
  return py::make_tuple(results, contents);
}

static mlir::LogicalResult emitHost(Compilation &compilation,
                                    Outputs &outputs) {
  mlir::FailureOr<Signatures> signatures = compilation.getSignatures();
  mlir::FailureOr<std::string> object = compilation.emitLauncher();
  if (failed(signatures) || failed(object))
    return mlir::failure();
  outputs["signatures"] = printSignatures(*signatures);
  outputs["object"] = std::move(*object);
  outputs["variants"] = llvm::join(compilation.getVariantNames(), "\n");
  return mlir::success();
}

void croq::python::populateCompile(py::module_ &module) {
  module.def("compile_kernels", compileKernels, "source"_a, "options"_a);
  module.def(
      "compile_host",
      [](std::string_view source, py::handle settings) {
        return run(
            source, settings,
            [](CompileOptions &options) { options.isOwnMlir = true; },
            emitHost);
      },
      "source"_a, "options"_a);
  module.def(
      "compile_variant",
      [](std::string_view source, py::handle settings, const std::string &name,
         const std::string &deviceLibrary) {
        return run(
            source, settings,
            [&](CompileOptions &options) {
              options.isOwnMlir = true;
              options.deviceLibrary = deviceLibrary;
            },
            [&](Compilation &compilation, Outputs &outputs) {
              return emitVariant(compilation, name, outputs);
            });
      },
      "source"_a, "options"_a, "name"_a, "device_library"_a);

  module.def("find_tools", [] {
    py::dict paths;
    for (auto [variable, find] :
         {std::make_pair("CROQ_PTXAS", &findPtxas),
          std::make_pair("CROQ_LIBDEVICE", &findLibdevice),
          std::make_pair("CROQ_CLANG", &findClang)})
      paths[variable] = llvm::expectedToOptional(find());
    return paths;
  });
}
