//===- ProducerSlice.cpp - What a kernel's imports depend on --------------===//

#include "ProducerSlice.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

std::optional<ProducerSlice>
ProducerSlice::compute(LaunchOp launch, ArrayRef<LoopTransfer> imports) {
  Prover prover;
  OverlapAnalysis overlaps(prover);
  SmallVector<Access> accesses = getNestedAccesses(launch);
  auto isConstant = [&](Value span) {
    return getSpanType(span).isInGlobalMemory() &&
           llvm::none_of(accesses, [&](const Access &access) {
             return access.isWrite &&
                    overlaps.mayAlias(access.getRoot(), getRootSpan(span));
           });
  };

  ProducerSlice slice;
  SmallVector<Value> worklist;
  for (LoopTransfer import : imports) {
    if (!isConstant(import.op.getSource()))
      return std::nullopt;
    slice.whole.insert_range(
        std::array<Operation *, 2>{import.op, import.buffer});
    llvm::append_range(worklist, import.op->getOperands());
    for (Operation *op = import.op->getParentOp(); op != launch;
         op = op->getParentOp()) {
      if (!isa<ForeachOp, scf::IfOp>(op) || op->getNumResults() != 0)
        return std::nullopt;
      slice.enclosing.insert(op);
      llvm::append_range(worklist, op->getOperands());
    }
  }
  while (!worklist.empty()) {
    Operation *definition = worklist.pop_back_val().getDefiningOp();
    if (!definition || !launch->isAncestor(definition) ||
        !slice.whole.insert(definition).second)
      continue;
    for (Operation *op : collect<Operation *>(definition)) {
      auto load = dyn_cast<LoadOp>(op);
      if (load ? !isConstant(load.getSpan())
               : !isa<scf::IfOp, AssertOp>(op) && !isMemoryEffectFree(op))
        return std::nullopt;
      llvm::append_range(worklist, op->getOperands());
    }
  }
  return slice;
}

void ProducerSlice::clone(Block &block, OpBuilder &builder,
                          IRMapping &mapping) const {
  for (Operation &op : block) {
    if (whole.contains(&op) || op.hasTrait<OpTrait::IsTerminator>()) {
      builder.clone(op, mapping);
      continue;
    }
    if (!enclosing.contains(&op))
      continue;
    Operation *copy = builder.cloneWithoutRegions(op, mapping);
    OpBuilder::InsertionGuard guard(builder);
    for (auto [from, to] : llvm::zip(op.getRegions(), copy->getRegions())) {
      for (Block &inner : from) {
        builder.createBlock(&to);
        for (BlockArgument argument : inner.getArguments())
          mapping.map(argument,
                      to.addArgument(argument.getType(), argument.getLoc()));
        clone(inner, builder, mapping);
      }
    }
  }
}
