//===- SpecializeVariants.cpp - Fast and general kernels ------------------===//

#include "PassDetail.h"
#include "croq/Analysis/Remarks.h"
#include "mlir/Transforms/RegionUtils.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_SPECIALIZEVARIANTS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// Copies the host's views into the kernel, so that only roots come from
/// outside.
static void sinkViews(LaunchOp launch) {
  for (bool changed = true; changed;) {
    changed = false;
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(launch.getRegion(), captured);
    for (Value value : captured) {
      if (!isa_and_nonnull<ViewOp, TileOp, SliceOp, ReshapeOp>(
              value.getDefiningOp()))
        continue;
      Operation *copy = OpBuilder::atBlockBegin(launch.getBody())
                            .clone(*value.getDefiningOp());
      replaceAllUsesInRegionWith(value, copy->getResult(0), launch.getRegion());
      changed = true;
    }
  }
}

/// For each array in global memory, the alignment that would help the kernel.
static llvm::MapVector<Value, int64_t> getWantedAlignments(LaunchOp launch) {
  llvm::MapVector<Value, int64_t> alignments;
  for (const Access &access : getNestedAccesses(launch)) {
    SpanTypeInterface type = getSpanType(access.getRoot());
    if (!type.isInGlobalMemory() || type.getRank() == 0)
      continue;
    int64_t wanted =
        access.isElement() ? type.getElementBytes() : kMaxAccessBytes;
    // Asking for more than a dense array has would make the variant useless.
    if (type.getRank() > 1 && ShapedType::isStatic(type.getShape().back()))
      wanted =
          std::gcd(wanted, type.getShape().back() * type.getElementBytes());
    int64_t &alignment = alignments[access.getRoot()];
    alignment = std::max(alignment, wanted);
  }
  return alignments;
}

static void assumeLayout(LaunchOp launch, Value root, int64_t alignment) {
  SpanTypeInterface type = getSpanType(root);
  SmallVector<int64_t> strides(type.getRank(), ShapedType::kDynamic);
  strides.back() = 1;
  auto symbols =
      llvm::map_to_vector(llvm::seq(type.getRank()),
                          [&](unsigned dim) { return type.getSymbol(dim); });
  OpBuilder builder(launch);
  Value fast = AssumeLayoutOp::create(
      builder, launch.getLoc(),
      SpanType::get(type.getStorage(), type.getElementType(), type.getShape(),
                    symbols, strides, alignment),
      root);
  replaceAllUsesInRegionWith(root, fast, launch.getRegion());
}

static void explainVariant(LaunchOp launch,
                           const llvm::MapVector<Value, int64_t> &alignments) {
  std::map<int64_t, SmallVector<std::string>> names;
  for (auto [root, alignment] : alignments)
    names[alignment].push_back("'" + getSpanName(root) + "'");
  std::string text;
  for (const auto &[alignment, arrays] : names)
    text += (text.empty() ? "" : " and ") + std::to_string(alignment) +
            " bytes in " + llvm::join(arrays, ", ");
  explainChoice(launch,
                "This variant runs if rows are contiguous, and aligned to " +
                    text + ". Other calls get a general one.");
}

static LogicalResult specialize(LaunchOp launch, bool keepGeneral) {
  if (getConstantIntValue(launch.getThreads()) == 0) {
    launch.erase();
    return success();
  }
  sinkViews(launch);
  llvm::MapVector<Value, int64_t> alignments = getWantedAlignments(launch);
  if (alignments.empty())
    return success();

  if (isExplaining(launch))
    explainVariant(launch, alignments);
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  Value suits;
  for (auto [root, alignment] : alignments) {
    Value own = HasLayoutOp::create(builder, root, alignment);
    suits = suits ? arith::AndIOp::create(builder, suits, own) : own;
  }
  auto branch =
      scf::IfOp::create(builder, suits, /*withElseRegion=*/keepGeneral);
  if (keepGeneral)
    cast<LaunchOp>(branch.getElseBodyBuilder().clone(*launch))
        .setVariant(Variant::General);
  launch->moveBefore(branch.thenYield());
  for (auto [root, alignment] : alignments)
    assumeLayout(launch, root, alignment);
  return refreshTypes(launch);
}

namespace {
struct SpecializeVariantsPass
    : tileflow::impl::SpecializeVariantsBase<SpecializeVariantsPass> {
  using Base::Base;

  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation()))
      if (failed(specialize(launch, keepGeneral)))
        return signalPassFailure();
  }
};
} // namespace
