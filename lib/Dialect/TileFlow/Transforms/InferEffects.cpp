//===- InferEffects.cpp - What happens to parameters ----------------------===//

#include "Planning.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_INFEREFFECTS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Pairs of accesses beyond which in-place use is not worth proving.
constexpr size_t kMaxPairs = 64;

/// Whether `op` would copy each element onto itself, were its spans one array.
static bool keepsPositions(Prover &prover, Operation *op) {
  auto copy = dyn_cast<CopyOp>(op);
  if (!copy)
    return false;
  ViewChain source(prover, copy.getSource()), dest(prover, copy.getDest());
  Polys indices = dest.addIndices();
  return source.locate(indices, /*foldBorders=*/true).coordinates ==
         dest.locate(indices).coordinates;
}

/// Whether the read is over before the write, in the instance that does both.
static bool isOrdered(const Access &read, const Access &write) {
  Operation *end = read.op;
  if (auto transfer = dyn_cast<TransferOpInterface>(end);
      transfer && transfer.isAsync()) {
    if (!transfer.getFuture() ||
        !isa<WaitOp>(*transfer.getFuture().user_begin()))
      return false;
    end = *transfer.getFuture().user_begin();
  }
  auto concurrent = read.op->getParentOfType<InThreadsOp>();
  return precedes(end, write.op) && (!concurrent || !concurrent.getAsync() ||
                                     concurrent->isAncestor(write.op));
}

/// Whether the element that `write` changes is read only before that.
static bool isReadFirst(Prover &prover, const Access &read,
                        const Access &write) {
  auto launch = read.op->getParentOfType<LaunchOp>();
  if (!launch || !launch->isAncestor(write.op) ||
      !(read.op == write.op ? keepsPositions(prover, read.op)
                            : isOrdered(read, write)))
    return false;
  OverlapAnalysis overlaps(prover);
  Renamer rename(prover, [&](const Atom &leaf) {
    return !leaf.value || isDefinedIn(leaf, launch);
  });
  const OverlapAnalysis::Footprint &source = overlaps.getFootprint(read);
  const OverlapAnalysis::Footprint &dest = overlaps.getFootprint(write);
  if (source.shape != dest.shape)
    return false;
  Facts facts = rename(source.facts);
  llvm::append_range(facts, dest.facts);
  for (auto [lhs, rhs] :
       llvm::zip(rename(source.coordinates), dest.coordinates))
    addEquality(facts, lhs, rhs);

  // They may meet only in one instance of all the loops and levels around both.
  for (Operation *op = read.op->getParentOp(); op; op = op->getParentOp()) {
    if (!op->isAncestor(write.op) ||
        isa<scf::IfOp, InThreadsOp, func::FuncOp>(op))
      continue;
    if (isa<ModuleOp>(op))
      break;
    if (!isa<IndexedRegionOpInterface>(op) || !launch->isAncestor(op) ||
        overlaps.mayDiffer(
            facts, prover.get(ValueRange(op->getRegion(0).getArguments())),
            rename))
      return false;
  }
  return true;
}

static bool isSafeInPlace(Prover &prover, ArrayRef<Access> written,
                          ArrayRef<Access> other) {
  if (written.size() * other.size() > kMaxPairs)
    return false;
  return llvm::all_of(other, [&](const Access &read) {
    return !read.isWrite && llvm::all_of(written, [&](const Access &write) {
      return !write.isWrite || isReadFirst(prover, read, write);
    });
  });
}

namespace {
struct InferEffectsPass : tileflow::impl::InferEffectsBase<InferEffectsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    SmallVector<SmallVector<Access>> accesses(function.getNumArguments());
    for (const Access &access : getNestedAccesses(function))
      if (auto argument = dyn_cast<BlockArgument>(access.getRoot()))
        accesses[argument.getArgNumber()].push_back(access);

    Prover prover;
    for (auto [position, own] : llvm::enumerate(accesses)) {
      if (llvm::none_of(own,
                        [](const Access &access) { return access.isWrite; }))
        continue;
      function.setArgAttr(position, TileFlowDialect::kWrittenAttr,
                          UnitAttr::get(&getContext()));
      Value written = function.getArgument(position);
      SmallVector<int64_t> partners;
      for (BlockArgument other : function.getArguments()) {
        auto type = dyn_cast<SpanTypeInterface>(other.getType());
        if (other != written && type &&
            type.getElementType() == getSpanType(written).getElementType() &&
            prover.getShape(other) == prover.getShape(written) &&
            isSafeInPlace(prover, own, accesses[other.getArgNumber()]))
          partners.push_back(other.getArgNumber());
      }
      if (!partners.empty())
        function.setArgAttr(position, TileFlowDialect::kInPlaceAttr,
                            DenseI64ArrayAttr::get(&getContext(), partners));
    }
  }
};
} // namespace
