//===- MemRefToTileFlow.cpp - Memrefs become spans ------------------------===//
//
// Each source of a memref becomes a span behind a `to_memref`. One walk in
// program order then moves every user of a `to_memref` onto the span.
//
//===----------------------------------------------------------------------===//

#include "croq/Conversion/Passes.h"
#include "croq/Dialect/TileFlow/IR/Builders.h"
#include "croq/Dialect/TileFlow/IR/MemRefOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace croq {
#define GEN_PASS_DEF_CONVERTMEMREFTOTILEFLOW
#include "croq/Conversion/Passes.h.inc"
} // namespace croq

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

/// The span behind `memref`, or null.
static Value getSpan(Value memref) {
  auto conversion = memref.getDefiningOp<ToMemRefOp>();
  return conversion ? conversion.getSource() : Value();
}

/// An `alloca` of rank 0 in no memory space is a scalar variable.
static bool isBuffer(Operation *op) {
  auto alloca = dyn_cast<memref::AllocaOp>(op);
  return isa<memref::AllocOp>(op) ||
         (alloca && (alloca.getType().getRank() != 0 ||
                     alloca.getType().getMemorySpace()));
}

namespace {
class MemRefConverter {
public:
  explicit MemRefConverter(func::FuncOp function)
      : function(function), rewriter(function.getContext()) {}

  LogicalResult run() {
    if (failed(convertParameters()))
      return failure();
    WalkResult result = function.getBody().walk(
        [&](Operation *op) -> WalkResult { return convert(op); });
    if (result.wasInterrupted())
      return failure();
    function.walk([](ToMemRefOp op) { op.erase(); });
    TypeRange results = function.getResultTypes();
    if (auto exit = dyn_cast<func::ReturnOp>(function.front().back()))
      results = exit.getOperandTypes();
    function.setType(
        rewriter.getFunctionType(function.front().getArgumentTypes(), results));
    return success();
  }

private:
  LogicalResult convertParameters() {
    rewriter.setInsertionPointToStart(&function.front());
    for (BlockArgument parameter : function.getArguments()) {
      auto memref = dyn_cast<MemRefType>(parameter.getType());
      if (!memref)
        continue;
      SpanType span = getSpanTypeFor(memref, parameter.getLoc());
      if (!span)
        return failure();
      parameter.setType(span);
      auto view =
          ToMemRefOp::create(rewriter, parameter.getLoc(), memref, parameter);
      rewriter.replaceAllUsesExcept(parameter, view, view);
    }
    return success();
  }

  LogicalResult convert(Operation *op) {
    rewriter.setInsertionPoint(op);
    if (isBuffer(op))
      return convertBuffer(op);
    if (!isa<FromMemRefOp>(op) && llvm::none_of(op->getOperands(), getSpan))
      return success();
    for (Value operand : op->getOperands())
      if (isa<BaseMemRefType>(operand.getType()) && !getSpan(operand))
        return op->emitError("this memref must come from a parameter, a "
                             "buffer or a span");
    return llvm::TypeSwitch<Operation *, LogicalResult>(op)
        .Case<FromMemRefOp, func::ReturnOp, memref::CastOp, memref::CopyOp,
              memref::DeallocOp, memref::DimOp, memref::LoadOp, memref::StoreOp,
              memref::SubViewOp>([&](auto user) { return convertUser(user); })
        .Default([](Operation *op) {
          return emitError(op->getLoc())
                 << "'" << op->getName()
                 << "' cannot take a memref in a tile program";
        });
  }

  /// `span` is null after an error.
  LogicalResult replaceWithSpan(Operation *op, Value span) {
    if (span)
      rewriter.replaceOpWithNewOp<ToMemRefOp>(op, op->getResult(0).getType(),
                                              span);
    return success(static_cast<bool>(span));
  }

  LogicalResult convertBuffer(Operation *op) {
    auto memref = cast<MemRefType>(op->getResult(0).getType());
    SpanType span = getSpanTypeFor(memref, op->getLoc());
    if (!span)
      return failure();
    ValueRange extents =
        op->getOperands().take_front(memref.getNumDynamicDims());
    return replaceWithSpan(
        op, AllocOp::create(rewriter, op->getLoc(), span, extents));
  }

  /// Gives `span` the static extents of `shape`, and no others.
  Value castShape(Location loc, Value span, ArrayRef<int64_t> shape) {
    SpanTypeInterface from = getSpanType(span);
    auto to = SpanType::get(from.getStorage(), from.getElementType(), shape);
    if (span.getType() == to)
      return span;
    auto type = WindowViewType::get(rewriter.getContext(), from, shape,
                                    /*strides=*/{}, /*order=*/{}, /*fill=*/{});
    Sizes extents = buildExtents(rewriter, loc, span);
    SmallVector<Value> parameters, origin;
    for (auto [size, extent] : llvm::zip_equal(shape, extents)) {
      origin.push_back(arith::ConstantIndexOp::create(rewriter, loc, 0));
      if (ShapedType::isDynamic(size))
        parameters.push_back(
            getValueOrCreateConstantIndexOp(rewriter, loc, extent));
    }
    return buildTile(rewriter, loc,
                     ViewOp::create(rewriter, loc, type, span, parameters),
                     origin);
  }

  LogicalResult convertUser(FromMemRefOp op) {
    rewriter.replaceOp(op, castShape(op.getLoc(), getSpan(op.getSource()),
                                     op.getType().getShape()));
    return success();
  }

  LogicalResult convertUser(func::ReturnOp op) {
    for (OpOperand &operand : op->getOpOperands())
      if (Value span = getSpan(operand.get()))
        operand.set(span);
    return success();
  }

  // The span keeps its own shape; `from_memref` restores the one it needs.
  LogicalResult convertUser(memref::CastOp op) {
    if (!isa<MemRefType>(op.getType()))
      return op.emitError("a tile program has no unranked memrefs");
    return replaceWithSpan(op, getSpan(op.getSource()));
  }

  LogicalResult convertUser(memref::CopyOp op) {
    rewriter.replaceOpWithNewOp<CopyOp>(op, getSpan(op.getSource()),
                                        getSpan(op.getTarget()));
    return success();
  }

  LogicalResult convertUser(memref::DeallocOp op) {
    rewriter.eraseOp(op);
    return success();
  }

  LogicalResult convertUser(memref::DimOp op) {
    Value span = getSpan(op.getSource());
    std::optional<int64_t> dim = op.getConstantIndex();
    if (!dim || *dim < 0 || *dim >= getSpanType(span).getRank())
      return op.emitError("the dimension must be a constant below the rank");
    rewriter.replaceOpWithNewOp<ExtentOp>(op, span, *dim);
    return success();
  }

  LogicalResult convertUser(memref::LoadOp op) {
    rewriter.replaceOpWithNewOp<LoadOp>(
        op, op.getType(), getSpan(op.getMemRef()), op.getIndices());
    return success();
  }

  LogicalResult convertUser(memref::StoreOp op) {
    rewriter.replaceOpWithNewOp<StoreOp>(
        op, op.getValue(), getSpan(op.getMemRef()), op.getIndices());
    return success();
  }

  ViewOp buildSubView(memref::SubViewOp op) {
    Value base = getSpan(op.getSource());
    if (op.hasUnitStride())
      return buildWindowView(rewriter, op.getLoc(), base, op.getMixedSizes());
    // With steps of 1, a tile's index is its origin.
    StridedViewSpec spec;
    spec.tile = op.getMixedSizes();
    spec.step.assign(spec.tile.size(), rewriter.getIndexAttr(1));
    spec.dilate = op.getMixedStrides();
    return buildStridedView(rewriter, op.getLoc(), base, spec);
  }

  LogicalResult convertUser(memref::SubViewOp op) {
    Location loc = op.getLoc();
    ViewOp view = buildSubView(op);
    if (!view)
      return failure();
    Value tile = buildTile(
        rewriter, loc, view,
        getValueOrCreateConstantIndexOp(rewriter, loc, op.getMixedOffsets()));
    llvm::SmallBitVector dropped = op.getDroppedDims();
    if (dropped.none())
      return replaceWithSpan(op, tile);
    Sizes kept;
    for (auto [dim, size] : llvm::enumerate(op.getMixedSizes()))
      if (!dropped[dim])
        kept.push_back(size);
    return replaceWithSpan(op, buildReshape(rewriter, loc, tile, kept));
  }

  func::FuncOp function;
  IRRewriter rewriter;
};

struct ConvertMemRefToTileFlow
    : croq::impl::ConvertMemRefToTileFlowBase<ConvertMemRefToTileFlow> {
  void runOnOperation() override {
    // tileflow-check-placement refuses a body of several blocks.
    if (getOperation().getBody().hasOneBlock() &&
        failed(MemRefConverter(getOperation()).run()))
      signalPassFailure();
  }
};
} // namespace
