//===- StageStores.cpp - Accumulators leave through TMA -------------------===//

#include "BlockOrder.h"
#include "FragmentBuilder.h"
#include "Planning.h"
#include "Resources.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Analysis/TensorCores.h"
#include "croq/Analysis/Tma.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_STAGESTORES
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// `stmatrix` moves 16-bit elements.
constexpr int64_t kElementBytes = 2;
/// One row of the widest swizzle.
constexpr int64_t kPanelColumns = 128 / kElementBytes;
constexpr int64_t kMinPanelColumns = 32 / kElementBytes;

static bool isWgmma(Operation *op) {
  return isa<MmaOp>(op) && cast<MmaOp>(op).getWarpgroup();
}

/// Whether `fragment` is laid out as the result of some wgmma.
static bool isLikeAccumulator(LaunchOp launch, Value fragment) {
  return llvm::any_of(collect<MmaOp>(launch), [&](MmaOp mma) {
    return mma.getWarpgroup() &&
           mma.getAccumulator().getType().getShape() ==
               getSpanType(fragment).getShape() &&
           getFragmentLayout(mma.getAccumulator())
               .matches(getFragmentLayout(fragment));
  });
}

/// The layout of the first `width` columns, if each thread has its share.
static std::optional<Layout> getColumnsLayout(const Layout &whole,
                                              int64_t width) {
  Layout part;
  for (Layout::Digit digit : whole.getDigits()) {
    if (digit.dim == 1 && digit.size * digit.dimStride > width) {
      if (digit.input != LayoutInput::Register || width % digit.dimStride != 0)
        return std::nullopt;
      digit.size = width / digit.dimStride;
    }
    part.append(digit);
  }
  return part.project({0, 1});
}

namespace {
class StoreStager {
public:
  StoreStager(LaunchOp launch, FragmentCopyOp store)
      : launch(launch), store(store), team(store.getTeamAttr()),
        type(store.getDest().getType()), builder(store, team) {}

  void run() {
    if (!isFragment(store.getSource()) || !type.isInGlobalMemory() ||
        type.getElementBytes() != kElementBytes || team.getOthers() ||
        !isLikeAccumulator(launch, store.getSource()) ||
        getColumns() % kMinPanelColumns != 0 ||
        !alwaysSuitsTma(prover, store, store.getDest()) || !mayFinishLate())
      return;
    std::optional<int64_t> before = countBlocks();
    if (!before || stage(getColumns(), 1, *before) ||
        getColumns() % kPanelColumns != 0 ||
        !getColumnsLayout(getFragmentLayout(store.getSource()), kPanelColumns))
      return;
    int64_t parts = getColumns() / kPanelColumns;
    if (!(parts > 2 && parts % 2 == 0 && stage(kPanelColumns, 2, *before)) &&
        parts > 1)
      stage(kPanelColumns, 1, *before);
  }

private:
  int64_t getColumns() const { return type.getShape()[1]; }

  /// Whether nothing that the block does later can touch the destination.
  bool mayFinishLate() {
    OverlapAnalysis overlaps(prover);
    Access write{store, store.getDest(), true};
    SmallVector<Operation *> loops = getLoops(store);
    llvm::erase_if(loops, isTileLoop);
    return llvm::none_of(loops,
                         [&](Operation *loop) {
                           return overlaps.mayOverlap(write, write, loop);
                         }) &&
           llvm::all_of(getNestedAccesses(launch), [&](const Access &other) {
             return other.op == store ||
                    !overlaps.mayAlias(other.getRoot(), write.getRoot()) ||
                    (!other.isWrite && loops.empty() &&
                     precedes(other.op, store) &&
                     other.op->getParentOfType<InThreadsOp>() ==
                         store->getParentOfType<InThreadsOp>());
           });
  }

  /// The blocks that a multiprocessor holds, unless not even one fits.
  std::optional<int64_t> countBlocks() {
    const Arch &arch = getArch(launch);
    std::optional<int64_t> bytes = measureSharedMemory(launch);
    if (!bytes || *bytes > arch.maxSharedBytes)
      return std::nullopt;
    return countResidentBlocks(arch, *getConstantIntValue(launch.getThreads()),
                               countFragmentRegisters(launch), *bytes);
  }

  /// The outermost loop or condition around the store that the same threads
  /// run. The buffers outlive it, so that no iteration waits for its own data.
  Operation *getScope(ThreadAnalysis &threads) {
    Operation *scope = store;
    while (isa<ForeachOp, scf::IfOp>(scope->getParentOp()) &&
           threads.getControl(scope->getParentOp()).mask ==
               threads.getControl(store).mask)
      scope = scope->getParentOp();
    return scope;
  }

  Value allocate(ThreadAnalysis &threads, int64_t width) {
    Value buffer = builder.allocateShared(threads, type.getElementType(),
                                          {type.getShape()[0], width});
    auto alloc = getRootSpan(buffer).getDefiningOp<AllocOp>();
    int64_t panel = std::gcd(width, kPanelColumns);
    alloc.setLayoutAttr(getPanelLayout(alloc.getType().getShape(),
                                       kElementBytes,
                                       {alloc.getType().getRank() - 2, panel,
                                        panel * kElementBytes})
                            .getAttr(alloc.getContext()));
    return buffer;
  }

  WaitGroupOp waitUntilRead(ValueRange buffers, int64_t pending) {
    return WaitGroupOp::create(builder, Engine::TmaStore, pending, buffers,
                               ValueRange(), team);
  }

  /// Sends `width` columns at a time through `count` buffers, unless that would
  /// leave room for fewer than `blocks`.
  bool stage(int64_t width, int64_t count, int64_t blocks) {
    ThreadAnalysis threads(launch);
    Operation *scope = getScope(threads), *previous = scope->getPrevNode();
    builder.setInsertionPoint(scope);
    SmallVector<Value> buffers;
    while (std::ssize(buffers) < count)
      buffers.push_back(allocate(threads, width));
    // The two waits mark out the buffers' lifetime.
    builder.setInsertionPoint(store);
    WaitGroupOp first = waitUntilRead(buffers, 0);
    builder.setInsertionPointAfter(scope);
    WaitGroupOp last = waitUntilRead(buffers, 0);
    bool fits = countBlocks() == blocks;
    first.erase();
    if (!fits) {
      last.erase();
      while (scope->getPrevNode() != previous)
        scope->getPrevNode()->erase();
      return false;
    }
    builder.setInsertionPoint(store);
    for (int64_t part : llvm::seq(getColumns() / width)) {
      Value buffer = buffers[part % count];
      if (part >= count || !getLoops(store).empty())
        waitUntilRead(buffer, count - 1);
      send(part * width, width, buffer);
    }
    explainChoice(
        store,
        "The result leaves through shared memory and TMA, " + Twine(width) +
            " columns at a time, so that the threads need not wait for it.");
    store.erase();
    return true;
  }

  void send(int64_t start, int64_t width, Value buffer) {
    Value source = store.getSource(), dest = store.getDest();
    if (width != getColumns()) {
      SmallVector<int64_t> shape{type.getShape()[0], width};
      Layout layout = *getColumnsLayout(getFragmentLayout(source), width);
      source =
          builder.allocate(getSpanType(source).getElementType(), shape, layout);
      auto take = [&](ValueRange at) {
        Value column =
            arith::AddIOp::create(builder, at[1], builder.index(start));
        return builder.load(store.getSource(), {at[0], column});
      };
      builder.assign(source, take)
          .setLayoutAttr(layout.getAttr(builder.getContext()));
      dest = buildWindow(builder, dest,
                         getAsIndexOpFoldResult(builder.getContext(), shape),
                         {builder.index(0), builder.index(start)});
    }
    builder.copy(source, buffer);
    withTeam(TmaStoreOp::create(builder, buffer, dest), team).setGrouped(true);
    CommitOp::create(builder, Engine::TmaStore);
  }

  LaunchOp launch;
  FragmentCopyOp store;
  TeamAttr team;
  SpanTypeInterface type;
  FragmentBuilder builder;
  Prover prover;
};

struct StageStoresPass : tileflow::impl::StageStoresBase<StageStoresPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (launch.getVariant() == Variant::Fast &&
          llvm::any_of(collect<Operation *>(launch), isWgmma) &&
          isSelfContained(launch))
        for (FragmentCopyOp store : collect<FragmentCopyOp>(launch))
          StoreStager(launch, store).run();
  }
};
} // namespace
