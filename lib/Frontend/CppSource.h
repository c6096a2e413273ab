//===- CppSource.h - The C++ of a .co file ----------------------*- C++ -*-===//

#ifndef CROQ_LIB_FRONTEND_CPPSOURCE_H
#define CROQ_LIB_FRONTEND_CPPSOURCE_H

#include "Preprocessor.h"
#include "croq/Frontend/AST.h"
#include "croq/Frontend/Import.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace croq::frontend {

/// What C++ must know of a `__co__` function.
struct CppInterface {
  const ast::Function *syntax;
  mlir::func::FuncOp function;
  /// Defines the callees of its `tileflow.call`s.
  std::string deviceFunctions;
};

/// How C++ spells a scalar type, or a span's element type.
std::string getCppType(mlir::Type type);

/// `interfaces` has one entry for each function of `source`, in order.
mlir::FailureOr<CppSource> writeCpp(llvm::SourceMgr &sourceMgr,
                                    const PreprocessedSource &source,
                                    const ImportOptions &options,
                                    Diagnostics &diags,
                                    llvm::ArrayRef<CppInterface> interfaces);

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_CPPSOURCE_H
