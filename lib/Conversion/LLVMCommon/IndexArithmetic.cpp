//===- IndexArithmetic.cpp - Cheap index arithmetic -----------------------===//

#include "IndexArithmetic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

/// The quotient or remainder by a power of two, for either sign, in a shift or
/// a mask. Upstream divides and then corrects the result with selects.
static Value divideByPowerOfTwo(ImplicitLocOpBuilder &builder,
                                AffineExprKind kind, Value value,
                                int64_t divisor) {
  auto constant = [&](int64_t number) -> Value {
    return arith::ConstantIndexOp::create(builder, number);
  };
  if (kind == AffineExprKind::Mod)
    return arith::AndIOp::create(builder, value, constant(divisor - 1));
  if (kind == AffineExprKind::CeilDiv)
    value = arith::AddIOp::create(builder, value, constant(divisor - 1),
                                  arith::IntegerOverflowFlags::nsw);
  return arith::ShRSIOp::create(builder, value,
                                constant(llvm::Log2_64(divisor)));
}

static bool isPowerOfTwo(std::optional<int64_t> value) {
  return value && *value > 0 && llvm::isPowerOf2_64(*value);
}

static Value expand(ImplicitLocOpBuilder &builder, AffineExpr expr,
                    ValueRange dims, ValueRange symbols) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return affine::expandAffineExpr(builder, builder.getLoc(), expr, dims,
                                    symbols);
  Value left = expand(builder, binary.getLHS(), dims, symbols);
  Value right = expand(builder, binary.getRHS(), dims, symbols);
  AffineExprKind kind = expr.getKind();
  std::optional<int64_t> constant = getConstantIntValue(right);
  if (kind != AffineExprKind::Add && kind != AffineExprKind::Mul &&
      isPowerOfTwo(constant))
    return divideByPowerOfTwo(builder, kind, left, *constant);
  AffineExpr step = getAffineBinaryOpExpr(kind, builder.getAffineDimExpr(0),
                                          builder.getAffineSymbolExpr(0));
  return affine::expandAffineExpr(builder, builder.getLoc(), step, left, right);
}

/// The results of `map`, folded into one with `Combine`.
template <typename Combine>
static Value expandMap(ImplicitLocOpBuilder &builder, AffineMap map,
                       ValueRange operands) {
  Value result;
  for (AffineExpr expr : map.getResults()) {
    Value value = expand(builder, expr, operands.take_front(map.getNumDims()),
                         operands.drop_front(map.getNumDims()));
    result = result ? Combine::create(builder, result, value) : value;
  }
  return result;
}

namespace {
template <typename Op, typename Combine = arith::MinSIOp>
struct AffineMapLowering : OpRewritePattern<Op> {
  using OpRewritePattern<Op>::OpRewritePattern;

  LogicalResult matchAndRewrite(Op op,
                                PatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    rewriter.replaceOp(
        op, expandMap<Combine>(builder, op.getMap(), op.getOperands()));
    return success();
  }
};

template <typename Op, AffineExprKind Kind>
struct DivisionLowering : OpRewritePattern<Op> {
  using OpRewritePattern<Op>::OpRewritePattern;

  LogicalResult matchAndRewrite(Op op,
                                PatternRewriter &rewriter) const override {
    std::optional<int64_t> divisor = getConstantIntValue(op.getRhs());
    if (!op.getType().isIndex() || !isPowerOfTwo(divisor))
      return failure();
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    rewriter.replaceOp(
        op, divideByPowerOfTwo(builder, Kind, op.getLhs(), *divisor));
    return success();
  }
};

/// Unlike the upstream pattern, this keeps the loop's annotation.
struct AffineForLowering : OpRewritePattern<affine::AffineForOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(affine::AffineForOp op,
                                PatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    Value lower = expandMap<arith::MaxSIOp>(builder, op.getLowerBoundMap(),
                                            op.getLowerBoundOperands());
    Value upper = expandMap<arith::MinSIOp>(builder, op.getUpperBoundMap(),
                                            op.getUpperBoundOperands());
    Value step = arith::ConstantIndexOp::create(rewriter, op.getLoc(),
                                                op.getStepAsInt());
    auto loop = scf::ForOp::create(rewriter, op.getLoc(), lower, upper, step,
                                   op.getInits());
    loop->setDiscardableAttrs(op->getDiscardableAttrDictionary());
    rewriter.eraseBlock(loop.getBody());
    rewriter.inlineRegionBefore(op.getRegion(), loop.getRegion(),
                                loop.getRegion().end());
    rewriter.replaceOp(op, loop.getResults());
    return success();
  }
};
} // namespace

void croq::populateIndexPatterns(RewritePatternSet &patterns,
                                 PatternBenefit benefit) {
  patterns.add<AffineForLowering, AffineMapLowering<affine::AffineApplyOp>,
               AffineMapLowering<affine::AffineMinOp>,
               AffineMapLowering<affine::AffineMaxOp, arith::MaxSIOp>,
               DivisionLowering<arith::CeilDivSIOp, AffineExprKind::CeilDiv>,
               DivisionLowering<arith::FloorDivSIOp, AffineExprKind::FloorDiv>>(
      patterns.getContext(), benefit);
}
