//===- LaunchHostFragments.cpp - A kernel for loose fragments -------------===//

#include "PassDetail.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_LAUNCHHOSTFRAGMENTS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// The statements from `first` to the last that uses what one of them defines.
static SmallVector<Operation *> findRun(AllocOp first) {
  SmallVector<Operation *> run;
  Operation *last = first;
  do {
    run.push_back(run.empty() ? first : run.back()->getNextNode());
    for (Operation *user : run.back()->getUsers())
      if (Operation *statement =
              first->getBlock()->findAncestorOpInBlock(*user);
          last->isBeforeInBlock(statement))
        last = statement;
  } while (run.back() != last);
  return run;
}

static bool needsHost(Operation *statement) {
  return statement->hasTrait<OpTrait::IsTerminator>() ||
         statement
             ->walk([](Operation *op) {
               auto alloc = dyn_cast<AllocOp>(op);
               return isa<ParallelOp>(op) || (alloc && !isFragment(alloc))
                          ? WalkResult::interrupt()
                          : WalkResult::advance();
             })
             .wasInterrupted();
}

namespace {
struct LaunchHostFragmentsPass
    : tileflow::impl::LaunchHostFragmentsBase<LaunchHostFragmentsPass> {
  void runOnOperation() override {
    for (AllocOp alloc : collect<AllocOp>(getOperation())) {
      if (!isFragment(alloc) || isInKernel(alloc))
        continue;
      SmallVector<Operation *> run = findRun(alloc);
      // The check of placement reports it.
      if (llvm::any_of(run, needsHost))
        return;
      ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
      Value one = arith::ConstantIndexOp::create(builder, 1);
      Block *body = ParallelOp::create(builder, Level::Block, one).getBody();
      for (Operation *op : run)
        op->moveBefore(body, body->end());
    }
  }
};
} // namespace
