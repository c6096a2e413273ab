//===- Passes.h - Conversion passes -----------------------------*- C++ -*-===//

#ifndef CROQ_CONVERSION_PASSES_H
#define CROQ_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir {
class ModuleOp;
namespace gpu {
class GPUModuleOp;
} // namespace gpu
} // namespace mlir

namespace croq {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "croq/Conversion/Passes.h.inc"

/// The kernels that `--emit ptx` shows: the fast variant if there is one. Null
/// if there are no kernels.
mlir::gpu::GPUModuleOp getPreferredVariant(mlir::ModuleOp module);

} // namespace croq

#endif // CROQ_CONVERSION_PASSES_H
