//===- Jumps.cpp - The forms that jumps take in IR ------------------------===//

#include "croq/Analysis/Jumps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

static bool readsVariable(Operation &op) {
  auto load = dyn_cast<memref::LoadOp>(op);
  return load && load.getIndices().empty() &&
         load.getMemRef().getDefiningOp<memref::AllocaOp>();
}

scf::IfOp croq::findLoopGuard(Block &body,
                              function_ref<bool(Operation *)> isIgnored) {
  auto ops = body.without_terminator();
  auto guard =
      ops.empty() ? nullptr : dyn_cast<scf::IfOp>(*std::prev(ops.end()));
  if (!guard || guard.elseBlock())
    return nullptr;
  bool hasVariable = false;
  for (Operation &op : llvm::make_range(ops.begin(), guard->getIterator())) {
    if (isIgnored && isIgnored(&op))
      continue;
    hasVariable |= readsVariable(op);
    if ((!readsVariable(op) && !isPure(&op)) || op.getNumRegions() != 0 ||
        llvm::any_of(op.getOperands(), [&](Value operand) {
          return llvm::is_contained(body.getArguments(), operand);
        }))
      return nullptr;
  }
  return hasVariable ? guard : nullptr;
}
