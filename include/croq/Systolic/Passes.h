//===- Passes.h - Passes for systolic loops ---------------------*- C++ -*-===//

#ifndef CROQ_SYSTOLIC_PASSES_H
#define CROQ_SYSTOLIC_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace croq::systolic {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "croq/Systolic/Passes.h.inc"

} // namespace croq::systolic

#endif // CROQ_SYSTOLIC_PASSES_H
