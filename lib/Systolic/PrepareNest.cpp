//===- PrepareNest.cpp - The scalars of a nest ----------------------------===//

#include "PrepareNest.h"

using namespace mlir;
using namespace croq;
using namespace croq::systolic;
using namespace croq::tileflow;

bool systolic::isScalarVariable(Value value) {
  auto alloca = value.getDefiningOp<memref::AllocaOp>();
  return alloca && alloca.getType().getRank() == 0 &&
         alloca.getType().getElementType().isIntOrIndexOrFloat() &&
         llvm::all_of(value.getUsers(),
                      llvm::IsaPred<memref::LoadOp, memref::StoreOp>);
}

bool systolic::isInside(Value value, Operation *op) {
  return op->isAncestor(value.getParentBlock()->getParentOp());
}

DenseSet<Value> systolic::getWritten(Operation *root) {
  DenseSet<Value> written;
  root->walk([&](memref::StoreOp store) { written.insert(store.getMemRef()); });
  root->walk(
      [&](StoreOp store) { written.insert(getRootSpan(store.getSpan())); });
  root->walk([&](FillOp fill) { written.insert(getRootSpan(fill.getSpan())); });
  return written;
}

/// Replaces the values that `loop` carries by variables.
static scf::ForOp demoteCarriedValues(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Operation *yield = loop.getBody()->getTerminator();
  for (auto [first, carried, result, position] :
       llvm::zip_equal(loop.getInitArgs(), loop.getRegionIterArgs(),
                       loop.getResults(), llvm::seq(loop.getNumResults()))) {
    builder.setInsertionPoint(loop);
    Value variable = buildVariable(builder, first.getType());
    buildSet(builder, variable, first);
    builder.setInsertionPoint(yield);
    buildSet(builder, variable, yield->getOperand(position));
    builder.setInsertionPointToStart(loop.getBody());
    carried.replaceAllUsesWith(buildGet(builder, variable));
    builder.setInsertionPointAfter(loop);
    result.replaceAllUsesWith(buildGet(builder, variable));
  }
  yield->setOperands({});
  loop.getBody()->eraseArguments(1, loop.getNumResults());
  builder.setInsertionPoint(loop);
  auto plain = scf::ForOp::create(builder, loop.getLowerBound(),
                                  loop.getUpperBound(), loop.getStep());
  plain.getRegion().takeBody(loop.getRegion());
  loop.erase();
  return plain;
}

/// Subscripts and bounds may then use these values as symbols.
static void hoistInvariants(Operation *root) {
  DenseSet<Value> written = getWritten(root);
  for (Operation *op : collect<Operation *>(root)) {
    auto load = dyn_cast<memref::LoadOp>(op);
    if (op != root && op->getNumRegions() == 0 && op->getNumResults() == 1 &&
        op->getResult(0).getType().isIntOrIndexOrFloat() &&
        (load ? !written.contains(load.getMemRef()) : isPure(op)) &&
        llvm::none_of(op->getOperands(),
                      [&](Value operand) { return isInside(operand, root); }))
      op->moveBefore(root);
  }
}

/// Front ends declare all variables first. One whose every use follows one
/// store belongs where that store is.
static void sinkDeclarations(Operation *root) {
  DenseSet<Value> seen;
  for (memref::StoreOp store : collect<memref::StoreOp>(root)) {
    Value variable = store.getMemRef();
    if (seen.insert(variable).second && isScalarVariable(variable) &&
        !isInside(variable, root) &&
        llvm::all_of(variable.getUsers(), [&](Operation *user) {
          Operation *statement =
              store->getBlock()->findAncestorOpInBlock(*user);
          return statement && !statement->isBeforeInBlock(store);
        }))
      variable.getDefiningOp()->moveBefore(store);
  }
}

LogicalResult systolic::prepareNest(LoopChain &chain) {
  for (Operation *&loop : chain) {
    if (!llvm::all_of(loop->getResultTypes(),
                      [](Type type) { return type.isIntOrIndexOrFloat(); }))
      return emitError(loop->getLoc(),
                       "a loop of an unfolded nest carries only scalars");
    if (loop->getNumResults() != 0)
      loop = demoteCarriedValues(cast<scf::ForOp>(loop));
  }
  sinkDeclarations(chain.front());
  hoistInvariants(chain.front());
  return success();
}
