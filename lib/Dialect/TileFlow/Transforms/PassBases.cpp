//===- PassBases.cpp - What passes need of their input --------------------===//

#include "PassDetail.h"
#include "croq/Dialect/TileFlow/IR/Origins.h"

using namespace mlir;
using namespace croq::tileflow;

bool ProgramPass::canScheduleOn(Operation *op) const {
  return isa<func::FuncOp>(op) && succeeded(verifyOrigins(op));
}

static bool lacksTeam(Operation *op) {
  auto collective = dyn_cast<CollectiveOpInterface>(op);
  auto alloc = dyn_cast<AllocOp>(op);
  return ((collective && !collective.getTeamAttr()) ||
          (alloc && isFragment(alloc) && !alloc.getTeam())) &&
         op->getParentOfType<LaunchOp>();
}

bool TeamPass::canScheduleOn(Operation *op) const {
  auto visit = [](Operation *nested) -> WalkResult {
    if (!lacksTeam(nested))
      return WalkResult::advance();
    return nested->emitOpError(
        "has no team; run --tileflow-assign-teams first");
  };
  return ProgramPass::canScheduleOn(op) && !op->walk(visit).wasInterrupted();
}
