//===- StructuredOps.cpp - Loops to branches ------------------------------===//

#include "Float8.h"
#include "IndexArithmetic.h"
#include "croq/Analysis/Jumps.h"
#include "croq/Conversion/LLVMCommon.h"
#include "croq/Target/Arch.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace croq;

static bool isFp8(Type type) { return getElementTypeOrSelf(type).isFloat(8); }

static bool involvesFp8(Operation *op) {
  return any_of(op->getOperandTypes(), isFp8) ||
         any_of(op->getResultTypes(), isFp8);
}

static bool convertsFp8(Operation *op) {
  return isa<arith::ExtFOp, arith::TruncFOp>(op) && involvesFp8(op);
}

/// Whether `op` computes on 8-bit floats, rather than moving or converting
/// them.
static bool computesOnFp8(Operation *op) {
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
             op->getDialect()) &&
         !isa<arith::BitcastOp, arith::ConstantOp, arith::ExtFOp,
              arith::SelectOp, arith::TruncFOp>(op) &&
         involvesFp8(op);
}

static Type widenToF32(Type type) {
  Type f32 = Float32Type::get(type.getContext());
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(f32) : f32;
}

namespace {
struct ComputeFp8InF32 : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!computesOnFp8(op))
      return failure();
    ImplicitLocOpBuilder builder(op->getLoc(), rewriter);
    SmallVector<Value> operands = op->getOperands();
    for (Value &operand : operands)
      if (isFp8(operand.getType()))
        operand = arith::ExtFOp::create(builder, widenToF32(operand.getType()),
                                        operand);
    Type type = op->getResult(0).getType();
    Value result = mlir::clone(builder, op,
                               isFp8(type) ? widenToF32(type) : type, operands)
                       ->getResult(0);
    if (isFp8(type))
      result = arith::TruncFOp::create(builder, type, result);
    rewriter.replaceOp(op, result);
    return success();
  }
};
} // namespace

/// Makes a loop end at the first iteration that its guard skips.
static void leaveAtGuard(Operation *loop, Value start, Value end, Value step,
                         scf::IfOp guard) {
  Block *body = guard->getBlock();
  auto buildTest = [&](OpBuilder &builder, Location loc, ValueRange index) {
    IRMapping mapping;
    for (Operation &op : llvm::make_range(body->begin(), guard->getIterator()))
      builder.clone(op, mapping);
    Value isInRange = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::slt, index[0], end);
    Value goesOn = arith::AndIOp::create(
        builder, loc, isInRange, mapping.lookupOrDefault(guard.getCondition()));
    scf::ConditionOp::create(builder, loc, goesOn, index);
  };
  auto buildStep = [&](OpBuilder &builder, Location loc, ValueRange index) {
    Value next = arith::AddIOp::create(builder, loc, index[0], step);
    scf::YieldOp::create(builder, loc, next);
  };
  IRRewriter rewriter(loop);
  Block *after = scf::WhileOp::create(rewriter, loop->getLoc(), start.getType(),
                                      start, buildTest, buildStep)
                     .getAfterBody();
  rewriter.eraseOp(body->getTerminator());
  rewriter.inlineBlockBefore(body, &after->front(), after->getArguments());
  rewriter.eraseOp(loop);
}

static void leaveEarly(Operation *op) {
  // A loop with an annotation is to be unrolled.
  if (!isa<scf::ForOp, affine::AffineForOp>(op) || op->getNumResults() != 0 ||
      op->hasAttr("loop_annotation"))
    return;
  scf::IfOp guard = findLoopGuard(op->getRegion(0).front());
  if (!guard)
    return;
  OpBuilder builder(op);
  if (auto loop = dyn_cast<affine::AffineForOp>(op)) {
    Value start = lowerAffineLowerBound(loop, builder);
    Value end = lowerAffineUpperBound(loop, builder);
    leaveAtGuard(op, start, end,
                 arith::ConstantIndexOp::create(builder, op->getLoc(),
                                                loop.getStepAsInt()),
                 guard);
  } else if (auto loop = cast<scf::ForOp>(op); !loop.getUnsignedCmp()) {
    leaveAtGuard(op, loop.getLowerBound(), loop.getUpperBound(), loop.getStep(),
                 guard);
  }
}

void croq::skipKernels(ConversionTarget &target) {
  target.addLegalOp<gpu::GPUModuleOp>();
  target.markOpRecursivelyLegal<gpu::GPUModuleOp>();
}

LogicalResult croq::lowerStructuredOps(Operation *root) {
  for (Operation &function : root->getRegion(0).front())
    if (!isa<gpu::GPUModuleOp>(function))
      function.walk(leaveEarly);

  MLIRContext *context = root->getContext();
  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  populateIndexPatterns(patterns, /*benefit=*/2);
  patterns.add<ComputeFp8InF32>(context, /*benefit=*/2);
  populateFloat8ExpansionPatterns(patterns);
  bool hasFp8 = isa<gpu::GPUModuleOp>(root) && tileflow::getArch(root).hasFp8;

  ConversionTarget target(*context);
  target.addIllegalDialect<affine::AffineDialect, scf::SCFDialect>();
  target.addIllegalOp<arith::CeilDivSIOp, arith::CeilDivUIOp,
                      arith::FloorDivSIOp>();
  target.markUnknownOpDynamicallyLegal([&](Operation *op) {
    return !computesOnFp8(op) && (hasFp8 || !convertsFp8(op));
  });
  if (!isa<gpu::GPUModuleOp>(root))
    skipKernels(target);
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(root, target, std::move(patterns), config);
}
