//===- DropHostCode.cpp - Keep only kernels -------------------------------===//

#include "croq/Conversion/Passes.h"
#include "croq/Dialect/TileFlow/IR/TileFlowDialect.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace croq {
#define GEN_PASS_DEF_DROPHOSTCODE
#include "croq/Conversion/Passes.h.inc"
} // namespace croq

using namespace mlir;

gpu::GPUModuleOp croq::getPreferredVariant(ModuleOp module) {
  if (auto fast = module.lookupSymbol<gpu::GPUModuleOp>(
          stringifyVariant(tileflow::Variant::Fast)))
    return fast;
  auto variants = module.getOps<gpu::GPUModuleOp>();
  return variants.empty() ? nullptr : *variants.begin();
}

namespace {
struct DropHostCode : croq::impl::DropHostCodeBase<DropHostCode> {
  void runOnOperation() override {
    Operation *kept = croq::getPreferredVariant(getOperation());
    for (Operation &op :
         make_early_inc_range(reverse(*getOperation().getBody())))
      if (&op != kept)
        op.erase();
  }
};
} // namespace
