//===- PassDetail.h - What the systolic passes share ------------*- C++ -*-===//

#ifndef CROQ_LIB_SYSTOLIC_PASSDETAIL_H
#define CROQ_LIB_SYSTOLIC_PASSDETAIL_H

#include "../Dialect/TileFlow/Transforms/PassDetail.h"
#include "croq/Dialect/TileFlow/IR/SystolicOps.h"
#include "croq/Systolic/Passes.h"

namespace croq::systolic {

/// Marks the store that hands a variable's value over to an array of PEs.
constexpr llvm::StringLiteral kHandOverAttr = "tileflow.hand_over";

/// A new scalar variable.
inline mlir::Value buildVariable(mlir::ImplicitLocOpBuilder &builder,
                                 mlir::Type type) {
  return mlir::memref::AllocaOp::create(builder,
                                        mlir::MemRefType::get({}, type));
}

inline mlir::Value buildGet(mlir::ImplicitLocOpBuilder &builder,
                            mlir::Value variable) {
  return mlir::memref::LoadOp::create(builder, variable);
}

inline void buildSet(mlir::ImplicitLocOpBuilder &builder, mlir::Value variable,
                     mlir::Value value) {
  mlir::memref::StoreOp::create(builder, value, variable);
}

/// Goes on building inside a new `scf.if`, unless `condition` is always true.
inline void enterIf(mlir::ImplicitLocOpBuilder &builder,
                    mlir::Value condition) {
  if (!matchPattern(condition, mlir::m_One()))
    builder.setInsertionPoint(
        mlir::scf::IfOp::create(builder, condition).thenYield());
}

} // namespace croq::systolic

#endif // CROQ_LIB_SYSTOLIC_PASSDETAIL_H
