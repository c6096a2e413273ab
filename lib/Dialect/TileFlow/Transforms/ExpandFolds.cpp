//===- ExpandFolds.cpp - Reductions and scans on fragments ----------------===//

#include "ExpandFolds.h"

#include "FragmentBuilder.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

constexpr int64_t kElementsPerThread = 16;
/// A warp's widest access to a row of 4-byte elements.
constexpr int64_t kMinTileRow = 128;

namespace {
/// Walks the operands of a fold in tiles that fit in registers.
class FoldTiler {
public:
  /// A fragment cannot be cut, so `isWhole` tells the dimensions that one has.
  FoldTiler(CollectiveOpInterface op, Value source, ArrayRef<int64_t> axes,
            function_ref<bool(int64_t)> isWhole)
      : builder(op, getUsableTeam(op)), axes(axes),
        shape(prover.getShape(source)), tile(shape.size(), 1),
        position(shape.size(), builder.index(0)) {
    int64_t budget = builder.getThreads() * kElementsPerThread;
    SmallVector<int64_t> cut;
    for (auto [dim, extent] : llvm::enumerate(shape)) {
      if (!isWhole(static_cast<int64_t>(dim))) {
        cut.push_back(static_cast<int64_t>(dim));
        continue;
      }
      tile[dim] = getWholeExtent(op, dim);
      extent = tile[dim];
      budget = std::max<int64_t>(budget / std::max<int64_t>(tile[dim], 1), 1);
    }
    for (auto [left, dim] : llvm::enumerate(llvm::reverse(cut))) {
      // Leave room for some rows, but keep each long enough to coalesce.
      int64_t rows = 1;
      for (int64_t outer : ArrayRef(cut).drop_back(left + 1))
        rows = std::min(
            rows * std::clamp<int64_t>(shape[outer].getConstant().value_or(8),
                                       1, budget),
            budget);
      int64_t most = llvm::bit_floor<uint64_t>(
          left == 0 ? std::min(budget, std::max(kMinTileRow, budget / rows))
                    : budget);
      tile[dim] =
          std::clamp<int64_t>(shape[dim].getConstant().value_or(most), 1, most);
      budget = std::max<int64_t>(budget / tile[dim], 1);
    }
  }

  /// Runs `body` for each tile along the folded axes, or along the others.
  void forEachTile(bool alongAxes, function_ref<void()> body) {
    SmallVector<size_t> dims = getLoopDims(alongAxes);
    if (dims.empty())
      return body();
    auto counts = llvm::map_to_vector(dims, [&](size_t dim) {
      return prover.ceilDiv(shape[dim], tile[dim]);
    });
    auto loop =
        ForeachOp::create(builder, IndexEmitter(prover, builder).emit(counts));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(loop.getBody());
    for (auto [dim, index] : llvm::zip(dims, loop.getBody()->getArguments()))
      position[dim] = index;
    body();
  }

  bool hasOneTileAlongAxes() { return getLoopDims(true).empty(); }

  /// The current tile of a source, or of a result without the axes.
  Value getTile(Value span) { return getTile(span, tile, position); }
  Value getKeptTile(Value span) {
    return getTile(span, getKeptShape(), builder.dropAxes(position, axes));
  }
  SmallVector<int64_t> getKeptShape() const {
    return getKept<int64_t>(tile, axes, 1);
  }

  /// The current tile of `source` as a fragment. It may be `source` itself.
  Value read(Value source, Type elementType, TypedAttr outside) {
    if (isFragment(source) &&
        getSpanType(source).getElementType() == elementType)
      return source;
    Value fragment = builder.allocate(elementType, tile);
    builder.copy(getTile(source), fragment, outside);
    return fragment;
  }

  /// An element's index along `axis` in the whole source.
  Value getCoordinate(int64_t axis, ValueRange indices) {
    return arith::AddIOp::create(
        builder, indices[axis],
        arith::MulIOp::create(builder, position[axis],
                              builder.index(tile[axis])));
  }

  Prover prover;
  FragmentBuilder builder;
  ArrayRef<int64_t> axes;
  Polys shape;
  SmallVector<int64_t> tile;

private:
  /// With a symbolic number of threads, only the first is sure to exist.
  static TeamAttr getUsableTeam(CollectiveOpInterface op) {
    if (FragmentBuilder(op, op.getTeamAttr()).getThreads() != 0)
      return op.getTeamAttr();
    return TeamAttr::get(op.getContext(), 0, 0, 1, /*others=*/true);
  }

  /// The checks have made the shapes agree, and a fragment's is static.
  int64_t getWholeExtent(Operation *op, size_t dim) {
    Value fragment = *llvm::find_if(op->getOperands(), isFragment);
    ArrayRef<int64_t> extents = getSpanType(fragment).getShape();
    if (isa<ScanOp>(op) || fragment == op->getOperand(0) ||
        fragment == cast<ReduceOp>(op).getFactor())
      return extents[dim];
    return extents[dim - llvm::count_if(
                             axes, [&](size_t axis) { return axis < dim; })];
  }

  SmallVector<size_t> getLoopDims(bool alongAxes) {
    return llvm::filter_to_vector(llvm::seq(shape.size()), [&](size_t dim) {
      return llvm::is_contained(axes, dim) == alongAxes &&
             prover.ceilDiv(shape[dim], std::max<int64_t>(tile[dim], 1)) != 1;
    });
  }

  Value getTile(Value span, ArrayRef<int64_t> extents, ValueRange indices) {
    if (getSpanType(span).getShape() == extents)
      return span;
    Value view = buildPartitionView(
        builder, builder.getLoc(), span,
        getAsIndexOpFoldResult(builder.getContext(), extents));
    return buildTile(builder, builder.getLoc(), view, indices);
  }

  SmallVector<Value> position;
};
} // namespace

/// Folds the fragments that `buildTile` gives along the axes, into `result`.
static void foldTiles(FoldTiler &tiler, Combiner kind, Value result,
                      bool accumulate, function_ref<Value()> buildTile) {
  FragmentBuilder &builder = tiler.builder;
  if (tiler.hasOneTileAlongAxes()) {
    builder.reduce(kind, buildTile(), tiler.axes, result, accumulate);
    return;
  }
  // Threads meet only once, at the end.
  Type type = getSpanType(result).getElementType();
  Value running = builder.allocate(type, tiler.tile);
  builder.fill(running, getIdentity(kind, type));
  tiler.forEachTile(/*alongAxes=*/true, [&] {
    Value next = buildTile();
    builder.assign(running, [&](ValueRange at) {
      Value lhs = builder.load(running, at);
      return buildCombine(builder, kind, type, lhs, builder.load(next, at));
    });
  });
  builder.reduce(kind, running, tiler.axes, result, accumulate);
}

static Value buildOperandTile(FoldTiler &tiler, ReduceOp op) {
  FragmentBuilder &builder = tiler.builder;
  Type type = op.getDest().getType().getElementType();
  TypedAttr identity = getIdentity(op.getKind(), type);
  Value values = tiler.read(op.getSource(), type, identity);
  if (!op.getFactor())
    return values;
  Value factors = op.getFactor() == op.getSource()
                      ? values
                      : tiler.read(op.getFactor(), type, identity);
  Value products = builder.allocate(type, tiler.tile);
  builder.assign(products, [&](ValueRange at) {
    Value lhs = builder.load(values, at);
    return buildCombine(builder, Combiner::Mul, type, lhs,
                        builder.load(factors, at));
  });
  return products;
}

/// Where the current tile holds `best`, its coordinates; elsewhere the largest
/// integer.
static Value buildCandidates(FoldTiler &tiler, ReduceOp op, Value best) {
  FragmentBuilder &builder = tiler.builder;
  SpanTypeInterface position = op.getPosition().getType();
  Value values = buildOperandTile(tiler, op);
  Value candidates = builder.allocate(position.getElementType(), tiler.tile);
  builder.assign(candidates, [&](ValueRange at) -> Value {
    Value value = builder.load(values, at);
    Value wanted = builder.load(best, builder.dropAxes(at, tiler.axes));
    Value wins;
    if (value.getType().isInteger()) {
      wins = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, value,
                                   wanted);
    } else {
      // If there is a NaN, it is the result.
      Value isNan = arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO,
                                          value, value);
      wins = arith::OrIOp::create(
          builder, isNan,
          arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, value,
                                wanted));
    }
    Value coordinate =
        arith::IndexCastOp::create(builder, position.getScalarType(),
                                   tiler.getCoordinate(tiler.axes[0], at));
    return arith::SelectOp::create(
        builder, wins, coordinate,
        builder.constant(
            getIdentity(Combiner::Min, position.getElementType())));
  });
  return candidates;
}

/// Has `compute` fill a fragment that ends up in the current tile of `dest`.
static Value writeResult(FoldTiler &tiler, Value dest, bool isReadFirst,
                         function_ref<void(Value)> compute) {
  if (isFragment(dest)) {
    compute(dest);
    return dest;
  }
  Value result = tiler.builder.allocate(getSpanType(dest).getElementType(),
                                        tiler.getKeptShape());
  Value tile = tiler.getKeptTile(dest);
  if (isReadFirst)
    tiler.builder.copy(tile, result);
  compute(result);
  tiler.builder.copy(result, tile);
  return result;
}

void tileflow::expandReduction(ReduceOp op) {
  bool hasFragmentSource =
      isFragment(op.getSource()) || isFragment(op.getFactor());
  bool hasFragmentResult =
      isFragment(op.getDest()) || isFragment(op.getPosition());
  FoldTiler tiler(op, op.getSource(), op.getAxes(), [&](int64_t dim) {
    return hasFragmentSource ||
           (hasFragmentResult && !llvm::is_contained(op.getAxes(), dim));
  });
  tiler.forEachTile(/*alongAxes=*/false, [&] {
    Value best =
        writeResult(tiler, op.getDest(), op.getAccumulate(), [&](Value result) {
          foldTiles(tiler, op.getKind(), result, op.getAccumulate(),
                    [&] { return buildOperandTile(tiler, op); });
        });
    if (op.getPosition())
      writeResult(tiler, op.getPosition(), false, [&](Value result) {
        foldTiles(tiler, Combiner::Min, result, false,
                  [&] { return buildCandidates(tiler, op, best); });
      });
  });
  op.erase();
}

void tileflow::expandScan(ScanOp op) {
  auto axis = static_cast<int64_t>(op.getAxis());
  bool hasFragment = isFragment(op.getSource()) || isFragment(op.getDest());
  FoldTiler tiler(op, op.getSource(), axis,
                  [&](int64_t) { return hasFragment; });
  FragmentBuilder &builder = tiler.builder;
  Type type = op.getDest().getType().getElementType();
  TypedAttr identity = getIdentity(op.getKind(), type);
  tiler.forEachTile(/*alongAxes=*/false, [&] {
    Value carry;
    if (!tiler.hasOneTileAlongAxes()) {
      carry = builder.allocate(type, tiler.getKeptShape());
      builder.fill(carry, identity);
    }
    tiler.forEachTile(/*alongAxes=*/true, [&] {
      Value values = tiler.read(op.getSource(), type, identity);
      Value sums = isFragment(op.getDest())
                       ? op.getDest()
                       : builder.allocate(type, tiler.tile);
      withTeam(ScanOp::create(builder, op.getKind(), values, axis, sums),
               builder.getTeam());
      if (carry) {
        builder.assign(sums, [&](ValueRange at) {
          Value before = builder.load(carry, builder.dropAxes(at, axis));
          return buildCombine(builder, op.getKind(), type, before,
                              builder.load(sums, at));
        });
        builder.reduce(op.getKind(), values, axis, carry, /*accumulate=*/true);
      }
      if (sums != op.getDest())
        builder.copy(sums, tiler.getTile(op.getDest()));
    });
  });
  op.erase();
}
