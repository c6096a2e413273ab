//===- OrderBlocks.cpp - Walking the grid in bands ------------------------===//

#include "BlockOrder.h"
#include "Planning.h"

namespace croq::tileflow {
#define GEN_PASS_DEF_ORDERBLOCKS
#include "croq/Dialect/TileFlow/Transforms/Passes.h.inc"
} // namespace croq::tileflow

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

namespace {
struct OrderBlocksPass : tileflow::impl::OrderBlocksBase<OrderBlocksPass> {
  void runOnOperation() override {
    for (LaunchOp launch : collect<LaunchOp>(getOperation())) {
      // Foreign code could ask the hardware which block it is in.
      if (launch.getVariant() != Variant::Fast || !canFlattenGrid(launch) ||
          collect<MmaOp>(launch).empty() || !isSelfContained(launch))
        continue;
      if (int64_t band = chooseBand(launch))
        flattenGrid(launch, band, /*persist=*/false);
    }
  }
};
} // namespace
