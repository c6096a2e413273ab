//===- Passes.h - Passes on tileflow IR -------------------------*- C++ -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_TRANSFORMS_PASSES_H
#define CROQ_DIALECT_TILEFLOW_TRANSFORMS_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace croq::tileflow {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"

} // namespace croq::tileflow

#endif // CROQ_DIALECT_TILEFLOW_TRANSFORMS_PASSES_H
