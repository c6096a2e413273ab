//===- InsertProxyFences.cpp - Fences between the proxies -----------------===//

#include "Planning.h"
#include "croq/Analysis/Remarks.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_INSERTPROXYFENCES
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
/// The widest memory with stores that TMA or wgmma could miss.
enum class Unfenced { None, Shared, Global };

class FenceInserter {
public:
  explicit FenceInserter(LaunchOp launch)
      : accesses(getNestedAccesses(launch)) {
    llvm::erase_if(accesses, [](const Access &access) {
      return !access.isAsyncProxy || isa<WaitGroupOp>(access.op);
    });
  }

  bool isNeeded() const { return !accesses.empty(); }

  Unfenced visit(Block &block, Unfenced state) {
    for (Operation &op : block) {
      if (state != Unfenced::None && hasSyncPoint(&op)) {
        explainChoice(
            &op, "A proxy fence first, since TMA and wgmma would not otherwise "
                 "see the ordinary stores before it.");
        OpBuilder builder(&op);
        ProxyFenceOp::create(builder, op.getLoc(), state == Unfenced::Global);
        state = Unfenced::None;
      }
      if (auto fence = dyn_cast<ProxyFenceOp>(op);
          fence && (fence.getGlobal() || state == Unfenced::Shared))
        state = Unfenced::None;
      state = std::max(state, op.getNumRegions() == 0 ? getStores(&op)
                                                      : visitRegions(&op));
    }
    return state;
  }

private:
  Unfenced visitRegions(Operation *op) {
    Unfenced state = Unfenced::None;
    for (Region &region : op->getRegions())
      for (Block &block : region)
        state =
            std::max(state, visit(block, isLoop(op) ? state : Unfenced::None));
    // The next iteration inherits what this one leaves.
    if (isLoop(op) && state != Unfenced::None && hasSyncPoint(op))
      for (Region &region : op->getRegions())
        visit(region.front(), state);
    return state;
  }

  /// Where another thread may learn of the stores, or this one hand them on.
  static bool hasSyncPoint(Operation *op) {
    return op
        ->walk([](Operation *nested) {
          auto mma = dyn_cast<MmaOp>(nested);
          return isa<BarrierOp, NamedBarrierOp, EventTriggerOp, TmaLoadOp,
                     TmaStoreOp>(nested) ||
                         (mma && mma.getWarpgroup())
                     ? WalkResult::interrupt()
                     : WalkResult::advance();
        })
        .wasInterrupted();
  }

  static bool mayFollow(Operation *store, Operation *later) {
    return llvm::any_of(
               getLoops(store),
               [&](Operation *loop) { return loop->isAncestor(later); }) ||
           later->getParentOfType<InThreadsOp>() || !precedes(later, store);
  }

  Unfenced getStores(Operation *op) {
    Unfenced state = Unfenced::None;
    // A grouped copy's stores count from its wait.
    if (op->hasAttr("grouped"))
      return state;
    for (const Access &store : getAccesses(op))
      if (store.isWrite && !store.isAsyncProxy &&
          llvm::any_of(accesses, [&](const Access &access) {
            return overlaps.mayAlias(store.getRoot(), access.getRoot()) &&
                   mayFollow(op, access.op);
          }))
        state = std::max(state, getSpanType(store.span).isInGlobalMemory()
                                    ? Unfenced::Global
                                    : Unfenced::Shared);
    return state;
  }

  Prover prover;
  OverlapAnalysis overlaps{prover};
  SmallVector<Access> accesses;
};
} // namespace

namespace {
struct InsertProxyFencesPass
    : tileflow::impl::InsertProxyFencesBase<InsertProxyFencesPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (FenceInserter inserter(launch); inserter.isNeeded())
        inserter.visit(*launch.getBody(), Unfenced::None);
  }
};
} // namespace
