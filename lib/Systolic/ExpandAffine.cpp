//===- ExpandAffine.cpp - Affine ops to scf, memref and arith -------------===//

#include "PassDetail.h"
#include "croq/Dialect/TileFlow/IR/MemRefOps.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/Transforms/DialectConversion.h"

namespace croq::systolic {
#define GEN_PASS_DEF_EXPANDAFFINE
#include "croq/Systolic/Passes.h.inc"
} // namespace croq::systolic

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static SmallVector<Value> expand(OpBuilder &builder, Location loc,
                                 AffineMap map, ValueRange operands) {
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
    return buildAffineExpr(builder, loc, expr,
                           operands.take_front(map.getNumDims()),
                           operands.drop_front(map.getNumDims()));
  });
}

static LogicalResult expandApply(affine::AffineApplyOp op,
                                 PatternRewriter &rewriter) {
  rewriter.replaceOp(
      op, expand(rewriter, op.getLoc(), op.getMap(), op.getMapOperands()));
  return success();
}

static LogicalResult expandLoad(affine::AffineLoadOp op,
                                PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<memref::LoadOp>(
      op, op.getMemRef(),
      expand(rewriter, op.getLoc(), op.getMap(), op.getMapOperands()));
  return success();
}

static LogicalResult expandStore(affine::AffineStoreOp op,
                                 PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<memref::StoreOp>(
      op, op.getValue(), op.getMemRef(),
      expand(rewriter, op.getLoc(), op.getMap(), op.getMapOperands()));
  return success();
}

static LogicalResult expandIf(affine::AffineIfOp op,
                              PatternRewriter &rewriter) {
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  IntegerSet set = op.getIntegerSet();
  auto map = AffineMap::get(set.getNumDims(), set.getNumSymbols(),
                            set.getConstraints(), op.getContext());
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value holds = arith::ConstantIntOp::create(builder, 1, 1);
  for (auto [value, isEquality] :
       llvm::zip_equal(expand(builder, op.getLoc(), map, op.getOperands()),
                       set.getEqFlags()))
    holds = builder.createOrFold<arith::AndIOp>(
        arith::CmpIOp::create(builder,
                              isEquality ? arith::CmpIPredicate::eq
                                         : arith::CmpIPredicate::sge,
                              value, zero),
        holds);
  auto branch = scf::IfOp::create(builder, op.getResultTypes(), holds,
                                  /*addThenBlock=*/false,
                                  /*addElseBlock=*/false);
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), branch->getRegions()))
    rewriter.inlineRegionBefore(from, to, to.end());
  rewriter.replaceOp(op, branch);
  return success();
}

static LogicalResult expandAffineOps(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  patterns.add(expandApply, /*benefit=*/2)
      .add(expandIf, /*benefit=*/2)
      .add(expandLoad, /*benefit=*/2)
      .add(expandStore, /*benefit=*/2);
  ConversionTarget target(*context);
  target.addIllegalDialect<affine::AffineDialect>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(function, target, std::move(patterns), config);
}

/// `convert-memref-to-tileflow` then finds the span behind the buffer.
static LogicalResult nameSpan(ToOp request) {
  auto memref = dyn_cast<MemRefType>(request.getBuffer().getType());
  if (!memref)
    return success();
  if (!getSpanTypeFor(memref, request.getLoc()))
    return failure();
  OpBuilder builder(request);
  request.getBufferMutable().set(
      FromMemRefOp::create(builder, request.getLoc(), request.getBuffer()));
  return success();
}

namespace {
struct ExpandAffinePass : systolic::impl::ExpandAffineBase<ExpandAffinePass> {
  void runOnOperation() override {
    bool hasAffine = false, isValid = true;
    getOperation().walk([&](Operation *op) {
      hasAffine |= isa_and_nonnull<affine::AffineDialect>(op->getDialect());
      if (auto request = dyn_cast<ToOp>(op))
        isValid &= succeeded(nameSpan(request));
    });
    if (!isValid || (hasAffine && failed(expandAffineOps(getOperation()))))
      signalPassFailure();
  }
};
} // namespace
