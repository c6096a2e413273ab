//===- Compiler.h - The compile entry point ---------------------*- C++ -*-===//

#ifndef CROQ_COMPILER_COMPILER_H
#define CROQ_COMPILER_COMPILER_H

#include "croq/Compiler/DiagnosticPrinter.h"
#include "croq/Frontend/Import.h"
#include "croq/Target/Arch.h"
#include "croq/Target/Host.h"
#include "croq/Target/Jit.h"
#include "croq/Target/Signature.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/Timing.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace croq {

enum class Stage;

struct CompileOptions {
  ImportOptions import;
  /// Empty for the architecture that the input was lowered for, if any, and
  /// otherwise `defaultArch()`.
  std::string arch;
  std::function<std::string()> defaultArch = [] { return kDefaultArch.str(); };
  /// Whether the input is MLIR, from any stage, rather than `.co`.
  bool isMlir = false;
  /// Whether Croq itself wrote that MLIR. Other bytecode is tried in a child
  /// process first, which a large or threaded host can ill afford.
  bool isOwnMlir = false;
  /// Skips the host code and the general variant, which only emitPtx and
  /// emitCubin can do without.
  bool kernelsOnly = false;
  /// Whether device code names its source lines, for profilers and reports.
  bool lineInfo = false;
  /// A level of run-time checks; empty for the input's, or else `all`.
  std::string runtimeCheck;
  /// Whether kernels may fuse and approximate their float arithmetic.
  bool fastMath = false;
  DiagnosticFormat diagnosticFormat = DiagnosticFormat::Text;
  Warnings warnings = Warnings::Show;
  /// For each run of clang on the program's C++.
  std::vector<std::string> clangFlags;
  /// What `getDeviceLibrary` gave for the same program, to spare a run of
  /// clang.
  std::string deviceLibrary;
  /// Prints the time of each step to standard error.
  bool timing = false;
  /// Sees the program as it was read, and the files that it came from.
  std::function<void(mlir::ModuleOp, llvm::SourceMgr &)> afterRead;
  /// Sees it after the stages `checked`, `planned` and `nvgpu`.
  std::function<void(Stage, mlir::ModuleOp)> afterStage;
};

struct ProgramOptions {
  /// The device that the program opens; empty to leave that to its environment.
  /// For "sim" the kernels are not assembled.
  std::string device;
  /// Where an executable finds libCroqRuntime.so. Without it, an object is
  /// made.
  std::optional<std::string> runtimeDirectory;
};

/// One program on its way to machine code. Each step runs when a result first
/// needs it. Whatever fails has printed its diagnostics.
class Compilation {
public:
  /// Reads the program, and runs the stages that all results need.
  /// `diagnostics` must outlive the result.
  static std::unique_ptr<Compilation>
  create(std::unique_ptr<llvm::MemoryBuffer> source,
         const CompileOptions &options, llvm::raw_ostream &diagnostics);
  ~Compilation();

  const Arch &getArch() const { return *arch; }

  /// Makes every check that needs no code generation.
  mlir::LogicalResult check();

  /// These two give the fast variant of the kernels.
  mlir::FailureOr<std::string> emitPtx();
  mlir::FailureOr<std::string> emitCubin();

  /// What ptxas says of the fast variant's registers and spills.
  mlir::FailureOr<std::string> reportResources();

  /// The names of the `gpu.module`s, that of the fast variant first.
  std::vector<std::string> getVariantNames();
  mlir::FailureOr<DeviceCode> emitVariant(llvm::StringRef name,
                                          bool needsCubin);
  /// The host code alone, for Jit::load.
  mlir::FailureOr<std::string> emitLauncher();

  mlir::FailureOr<std::string> emitObject();
  /// `runtimeDirectory` holds libCroqRuntime.so.
  mlir::FailureOr<std::string>
  emitSharedLibrary(llvm::StringRef runtimeDirectory);

  /// The kernels and the host's C++, which `ImportOptions::cpp` gave.
  mlir::FailureOr<std::string> emitProgram(const CppSource &cpp,
                                           const ProgramOptions &options);
  /// The bitcode of the C++ device functions; empty if kernels call none.
  mlir::FailureOr<llvm::StringRef> getDeviceLibrary();
  /// The headers that clang has read so far, and the front end has not.
  llvm::ArrayRef<std::string> getCppHeaders() const { return cppHeaders; }

  mlir::FailureOr<Signatures> getSignatures();

  /// Loads the host code into this process, for as long as this object lives. A
  /// variant of the kernels is compiled at its first launch.
  mlir::FailureOr<CroqEntry> getEntry(llvm::StringRef function);

private:
  struct Variant;

  explicit Compilation(llvm::raw_ostream &diagnostics);

  mlir::LogicalResult load(const CompileOptions &options);
  mlir::LogicalResult lower(const CompileOptions &options);
  mlir::LogicalResult lower(Variant &variant);
  mlir::LogicalResult compile(Variant &variant, bool needsCubin);
  mlir::FailureOr<DeviceCode> compileFastVariant(bool needsCubin);
  mlir::FailureOr<std::string> compileEverything(bool forLibrary,
                                                 bool needsCubin = true);
  mlir::LogicalResult loadJit();
  mlir::LogicalResult
  runPasses(mlir::Operation *op,
            llvm::function_ref<void(mlir::OpPassManager &)> build);

  mlir::DefaultTimingManager timingManager;
  mlir::TimingScope timing;
  mlir::MLIRContext context;
  llvm::SourceMgr sourceMgr;
  DiagnosticPrinter handler;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  const Arch *arch = nullptr;
  bool lineInfo = false;
  std::vector<std::string> clangFlags, cppHeaders;
  std::string deviceLibrary;
  std::vector<std::unique_ptr<Variant>> variants;
  std::unique_ptr<Jit> jit;
};

} // namespace croq

#endif // CROQ_COMPILER_COMPILER_H
