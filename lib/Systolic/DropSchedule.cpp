//===- DropSchedule.cpp - Erase an applied script -------------------------===//

#include "croq/Systolic/Passes.h"

namespace croq::systolic {
#define GEN_PASS_DEF_DROPSCHEDULE
#include "croq/Systolic/Passes.h.inc"
} // namespace croq::systolic

using namespace mlir;

// By name, so that this pass does not link the Transform dialect.
constexpr StringLiteral kScriptAttr = "transform.with_named_sequence";

static void dropScripts(ModuleOp module) {
  module->removeDiscardableAttr(kScriptAttr);
  for (Operation &op : llvm::make_early_inc_range(module)) {
    auto inner = dyn_cast<ModuleOp>(op);
    bool holdsScript = inner && inner->hasAttr(kScriptAttr);
    if (holdsScript)
      dropScripts(inner);
    if (holdsScript ? inner.getBody()->empty()
                    : op.getName().getDialectNamespace() == "transform")
      op.erase();
  }
}

namespace {
struct DropSchedulePass
    : croq::systolic::impl::DropScheduleBase<DropSchedulePass> {
  void runOnOperation() override { dropScripts(getOperation()); }
};
} // namespace
