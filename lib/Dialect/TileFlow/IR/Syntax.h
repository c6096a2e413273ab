//===- Syntax.h - Syntax and rules that types and ops share -----*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_IR_SYNTAX_H
#define CROQ_LIB_DIALECT_TILEFLOW_IR_SYNTAX_H

#include "croq/Dialect/TileFlow/IR/TileFlowTypes.h"

namespace croq::tileflow {

using EmitErrorFn = llvm::function_ref<mlir::InFlightDiagnostic()>;

/// Parses and prints lists such as `[4, ?]`.
mlir::ParseResult parseSizes(mlir::AsmParser &parser,
                             llvm::SmallVectorImpl<int64_t> &sizes);
void printSizes(mlir::AsmPrinter &printer, llvm::ArrayRef<int64_t> sizes);

/// Checks the rank, and that no extent is negative or too large.
mlir::LogicalResult verifyShape(EmitErrorFn emitError,
                                llvm::ArrayRef<int64_t> shape);

mlir::LogicalResult verifyPermutation(EmitErrorFn emitError,
                                      llvm::ArrayRef<int64_t> order,
                                      unsigned rank);

/// Checks that `span` has dimension `dim`.
mlir::LogicalResult verifyDim(mlir::Operation *op, SpanTypeInterface span,
                              uint64_t dim);

/// Checks that `indices` name one element of `span`.
mlir::LogicalResult verifyIndices(mlir::Operation *op, mlir::Value span,
                                  mlir::ValueRange indices);

/// Checks that an atomic update can work on the elements of `span`. `kind` is
/// its name.
mlir::LogicalResult verifyAtomicElement(mlir::Operation *op,
                                        llvm::StringRef kind,
                                        SpanTypeInterface span);

/// Whether the extents are static and differ.
inline bool staticallyDiffer(int64_t lhs, int64_t rhs) {
  return mlir::ShapedType::isStatic(lhs) && mlir::ShapedType::isStatic(rhs) &&
         lhs != rhs;
}

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_IR_SYNTAX_H
