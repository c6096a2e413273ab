//===- HostBuilder.h - Builds calls of the runtime --------------*- C++ -*-===//

#ifndef LIB_CONVERSION_HOSTLAUNCHER_HOSTBUILDER_H
#define LIB_CONVERSION_HOSTLAUNCHER_HOSTBUILDER_H

#include "croq/Conversion/LLVMCommon.h"
#include "croq/Target/Signature.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace croq {

/// The constants and declarations that a module's host code shares.
class HostGlobals {
public:
  explicit HostGlobals(mlir::ModuleOp module)
      : symbols(tables.getSymbolTable(module)) {}

  mlir::ModuleOp getModule() {
    return llvm::cast<mlir::ModuleOp>(symbols.getOp());
  }

  /// With a terminating zero.
  mlir::LLVM::GlobalOp getString(mlir::Location loc, llvm::StringRef text);
  /// A function of the runtime, which returns a CroqStatus.
  mlir::LLVM::LLVMFuncOp getFunction(mlir::Location loc, llvm::StringRef name,
                                     mlir::TypeRange parameters);
  /// Null if the kernel is not a `gpu.func`.
  mlir::gpu::GPUFuncOp lookupKernel(mlir::gpu::LaunchFuncOp launch);
  /// A CroqKernel.
  mlir::LLVM::GlobalOp getKernel(mlir::gpu::GPUFuncOp kernel);
  void defineSignatures(llvm::StringRef json);

private:
  /// Renames the global if `name` is taken.
  mlir::LLVM::GlobalOp addGlobal(mlir::Location loc, const llvm::Twine &name,
                                 mlir::Type type, mlir::LLVM::Linkage linkage,
                                 mlir::Attribute value = {});
  mlir::LLVM::GlobalOp addString(mlir::Location loc, const llvm::Twine &name,
                                 llvm::StringRef text,
                                 mlir::LLVM::Linkage linkage);
  /// Each field is a global, for its address, or the value of an i32.
  using Field = std::variant<mlir::LLVM::GlobalOp, int64_t>;
  mlir::LLVM::GlobalOp addStruct(mlir::Location loc, const llvm::Twine &name,
                                 llvm::ArrayRef<Field> fields);
  mlir::LLVM::GlobalOp getImage(mlir::gpu::GPUModuleOp module);

  mlir::SymbolTableCollection tables;
  mlir::SymbolTable &symbols;
  llvm::StringMap<mlir::LLVM::GlobalOp> strings;
  llvm::DenseMap<mlir::Operation *, mlir::LLVM::GlobalOp> kernels;
};

/// Builds inside a CroqEntry, whose last block takes the status and ends the
/// call. A span is a pointer to its CroqSpan.
class HostBuilder : public mlir::ImplicitLocOpBuilder {
public:
  HostBuilder(mlir::Location loc, mlir::RewriterBase &rewriter,
              HostGlobals &globals)
      : ImplicitLocOpBuilder(loc, rewriter), rewriter(rewriter),
        globals(globals) {}
  HostBuilder(const HostBuilder &) = delete;

  HostGlobals &getGlobals() { return globals; }
  mlir::Type getPointerType();

  mlir::Value i32(int64_t value);
  mlir::Value i64(int64_t value);
  mlir::Value null();
  mlir::Value string(llvm::StringRef text);
  /// The current location, as the runtime's `where`.
  mlir::Value where();

  /// Memory on the stack, which each execution of this code reuses.
  mlir::Value reserve(size_t bytes, size_t alignment);
  /// Stack memory that holds `values`, which are of one type.
  mlir::Value spill(mlir::ValueRange values);
  mlir::Value offset(mlir::Value pointer, size_t bytes);
  /// A boolean takes a byte in memory.
  mlir::Value load(mlir::Type type, mlir::Value pointer);
  void store(mlir::Value value, mlir::Value pointer);

  mlir::Value reserveSpan();
  /// Sets the type, rank and extents of a new span.
  mlir::Value makeSpan(mlir::Type elementType, mlir::ValueRange shape);
  mlir::Value dataAddress(mlir::Value span);
  mlir::Value extentAddress(mlir::Value span, size_t dim);
  mlir::Value strideAddress(mlir::Value span, size_t dim);
  mlir::Value extent(mlir::Value span, size_t dim);
  mlir::Value stride(mlir::Value span, size_t dim);

  /// Passes the context and `arguments`, and gives the status.
  mlir::Value call(llvm::StringRef function, mlir::ValueRange arguments);
  /// Ends the call if the function fails.
  void checkedCall(llvm::StringRef function, mlir::ValueRange arguments);
  /// Ends the call with a message, as for croqFail, unless `condition` holds.
  void require(mlir::Value condition, llvm::StringRef format,
               mlir::ValueRange values);
  void leave(mlir::Value status);

private:
  mlir::Region &getBody() { return *getInsertionBlock()->getParent(); }
  /// Moves what follows the insertion point to a new block, and returns it.
  mlir::Block *splitBlock();

  mlir::RewriterBase &rewriter;
  HostGlobals &globals;
};

/// Moves the body of a function, not converted yet, into a new CroqEntry, and
/// returns what hosts need to know of it.
mlir::FailureOr<Signature> buildEntry(mlir::func::FuncOp function,
                                      const mlir::LLVMTypeConverter &converter,
                                      HostGlobals &globals);

/// Patterns for `tileflow` ops, launches and accesses to device memory.
void populateHostPatterns(const mlir::LLVMTypeConverter &converter,
                          mlir::RewritePatternSet &patterns,
                          HostGlobals &globals);

/// Whether `alignment` bytes divide a span's address, and each stride that
/// matters but the last.
mlir::Value buildIsAligned(HostBuilder &builder, mlir::Value span,
                           tileflow::SpanTypeInterface type, int64_t alignment);

/// Whether `type` is a memref in the device's memory. On the host it becomes a
/// pointer that must not be followed.
bool isDeviceMemRef(mlir::Type type);

} // namespace croq

#endif // LIB_CONVERSION_HOSTLAUNCHER_HOSTBUILDER_H
