//===- BlockOrder.cpp - Which block takes which tile, and when ------------===//

#include "BlockOrder.h"

#include "Obligations.h"
#include "croq/Analysis/Remarks.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"

#include <cmath>

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

constexpr StringLiteral kTileLoopAttr = "tiles";

/// About how many blocks a GPU runs at a time. Only the order depends on it.
constexpr double kWaveBlocks = 128;
constexpr int64_t kMaxBand = 64;
constexpr int64_t kMaxMultiprocessors = 1 << 12;
/// A tile's number, and the next one of its block, fit 32 bits.
constexpr int64_t kMaxTiles = INT32_MAX - 2 * kMaxMultiprocessors;

bool tileflow::isTileLoop(Operation *loop) {
  return loop->hasAttr(kTileLoopAttr);
}

bool tileflow::canFlattenGrid(LaunchOp launch) {
  return !launch.getBounds().empty() &&
         (!launch.getCluster() ||
          launch.getCluster()->front() == launch.getClusterSize());
}

int64_t tileflow::chooseBand(LaunchOp launch) {
  if (launch.getBounds().size() < 2)
    return 0;
  Prover prover;
  Polys indices = prover.get(launch.getBody()->getArguments().take_front(2));
  // What an iteration reads that only x picks, and what only y does.
  std::array<double, 2> bytes{};
  for (const Access &read : getNestedAccesses(launch)) {
    SpanTypeInterface type = getSpanType(read.span);
    if (read.isWrite || read.isElement() || isa<WaitGroupOp>(read.op) ||
        !type.isInGlobalMemory() || !type.hasStaticShape() ||
        getLoops(read.op).empty())
      continue;
    Polys origin =
        ViewChain(prover, read.span).locate(Polys(type.getRank())).coordinates;
    auto picks = [&](const Poly &index) {
      return llvm::any_of(origin, [&](const Poly &coordinate) {
        return prover.dependsOn(coordinate, index);
      });
    };
    if (picks(indices[0]) != picks(indices[1]))
      bytes[picks(indices[1])] +=
          static_cast<double>(type.getNumElements() * type.getElementBytes());
  }
  if (bytes[0] == 0 || bytes[1] == 0)
    return 0;
  // A wave of h by w blocks reads h * bytes[0] + w * bytes[1].
  double best = std::sqrt(kWaveBlocks * bytes[1] / bytes[0]);
  auto band = static_cast<int64_t>(
      std::exp2(std::floor(std::log2(std::clamp<double>(best, 1, kMaxBand)))));
  return static_cast<int64_t>(llvm::alignTo(band, launch.getClusterSize()));
}

/// The indices in `grid` of the tile that comes `number`th.
static Polys locateTile(Prover &prover, const Poly &number, const Polys &grid,
                        int64_t band) {
  if (band == 0) {
    Polys indices = prover.delinearize(number, Polys(llvm::reverse(grid)));
    return Polys(llvm::reverse(indices));
  }
  Poly plane = prover.min(grid[0] * grid[1], kMaxTiles);
  Poly inPlane = grid.size() == 2 ? number : prover.mod(number, plane);
  Poly first = prover.floorDiv(inPlane, grid[1] * band) * band;
  Poly inBand = prover.mod(inPlane, grid[1] * band);
  Poly height = prover.max(prover.min(grid[0] - first, band), 1);
  Polys indices{first + prover.mod(inBand, height),
                prover.floorDiv(inBand, height)};
  if (grid.size() == 3)
    indices.push_back(prover.floorDiv(number, plane));
  return indices;
}

/// The fewest whole clusters that need no more rounds than all would.
static Poly countPersistentBlocks(Prover &prover, ImplicitLocOpBuilder &builder,
                                  const Poly &tiles, int64_t clusterSize) {
  Poly multiprocessors = prover.addLeaf(
      {.value = MultiprocessorsOp::create(builder, builder.getIndexType()),
       .range = {1, INT32_MAX}});
  Poly clusters = prover.floorDiv(tiles, clusterSize);
  Poly rounds = prover.ceilDiv(
      clusters, prover.max(prover.floorDiv(multiprocessors, clusterSize), 1));
  return prover.min(prover.ceilDiv(clusters, prover.max(rounds, 1)),
                    kMaxMultiprocessors / kMaxClusterSize) *
         clusterSize;
}

/// Returns the loop's index, and leaves the builder at the start of its body.
static Value wrapInTileLoop(ImplicitLocOpBuilder &builder, LaunchOp launch,
                            Value count, Value first, Value step) {
  Block *body = launch.getBody();
  auto loop = ForeachOp::create(builder, count, first, step);
  loop->setDiscardableAttr(kTileLoopAttr, builder.getUnitAttr());
  builder.setInsertionPointToStart(loop.getBody());
  // This always holds. It keeps the bounds of the indices for later proofs.
  Value isInGrid = arith::ConstantIntOp::create(builder, 1, 1);
  for (auto [index, bound] :
       llvm::zip(body->getArguments(), launch.getBounds()))
    isInGrid = builder.createOrFold<arith::AndIOp>(
        arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, index, bound),
        isInGrid);
  Block *tile = scf::IfOp::create(builder, isInGrid).thenBlock();
  tile->getOperations().splice(tile->begin(), body->getOperations(),
                               std::next(loop->getIterator()), body->end());
  builder.setInsertionPointToStart(loop.getBody());
  return loop.getBody()->getArgument(0);
}

void tileflow::flattenGrid(LaunchOp launch, int64_t band, bool persist) {
  Prover prover;
  Polys grid;
  for (auto [count, limit] :
       llvm::zip(prover.get(launch.getBounds()), kMaxGridSize))
    grid.push_back(prover.min(prover.max(count, 0), limit));
  if (persist)
    explainChoice(
        launch, "Each SM gets at most one block, which takes tile after tile, "
                "so that the next tile loads while this one is stored.");
  if (band != 0)
    explainChoice(
        launch, "The grid is walked in bands of " + Twine(band) +
                    ", so that blocks that run together share operands in L2.");
  Poly tiles = product(grid);
  Obligations(prover).requireBefore(
      launch, {launch.getLoc(),
               {kMaxTiles - tiles},
               "this kernel can have at most {0} blocks, but has {1}",
               {kMaxTiles, tiles}});
  tiles = prover.min(tiles, kMaxTiles);

  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  IndexEmitter host(prover, builder);
  Value tileCount = host.emit(tiles), blockCount = tileCount;
  if (persist)
    blockCount = host.emit(
        countPersistentBlocks(prover, builder, tiles, launch.getClusterSize()));
  // The kernel takes the counts as they are, rather than working them out.
  for (Poly &count : grid)
    if (!count.getConstant())
      count = prover.addLeaf({.value = host.emit(prover.max(count, 1)),
                              .range = {1, prover.getRange(count).high}});
  Value step =
      persist ? arith::MinSIOp::create(
                    builder,
                    arith::MaxSIOp::create(builder, blockCount, host.emit(1)),
                    host.emit(kMaxMultiprocessors))
              : Value();

  Block *body = launch.getBody();
  Value number = body->addArgument(builder.getIndexType(), launch.getLoc());
  builder.setInsertionPointToStart(body);
  if (persist)
    number = wrapInTileLoop(builder, launch, tileCount, number, step);
  IndexEmitter device(prover, builder);
  Polys indices =
      locateTile(prover, prover.addIndex(kMaxTiles, number), grid, band);
  for (auto [argument, index, count] :
       llvm::zip(body->getArguments(), indices, grid)) {
    // The casts leave later proofs the range, and spare them the divisions.
    Value word =
        arith::IndexCastOp::create(builder, builder.getI32Type(),
                                   device.emit(prover.min(index, count - 1)));
    argument.replaceAllUsesWith(
        arith::IndexCastUIOp::create(builder, builder.getIndexType(), word));
  }
  body->eraseArguments(0, grid.size());
  launch.getBoundsMutable().assign(blockCount);
}
