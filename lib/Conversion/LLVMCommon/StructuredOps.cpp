//===- StructuredOps.cpp - Loops to branches ------------------------------===//

#include "IndexArithmetic.h"
#include "croq/Conversion/LLVMCommon.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace croq;

static bool isFp8(Type type) { return getElementTypeOrSelf(type).isFloat(8); }

static bool involvesFp8(Operation *op) {
  return any_of(op->getOperandTypes(), isFp8) ||
         any_of(op->getResultTypes(), isFp8);
}

bool croq::convertsFp8(Operation *op) {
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

void croq::skipKernels(ConversionTarget &target) {
  target.addLegalOp<gpu::GPUModuleOp>();
  target.markOpRecursivelyLegal<gpu::GPUModuleOp>();
}

LogicalResult croq::lowerStructuredOps(Operation *root) {
  MLIRContext *context = root->getContext();
  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  populateIndexPatterns(patterns, /*benefit=*/2);
  patterns.add<ComputeFp8InF32>(context, /*benefit=*/2);

  ConversionTarget target(*context);
  target.addIllegalDialect<affine::AffineDialect, scf::SCFDialect>();
  target.addIllegalOp<arith::CeilDivSIOp, arith::CeilDivUIOp,
                      arith::FloorDivSIOp>();
  target.markUnknownOpDynamicallyLegal(
      [](Operation *op) { return !computesOnFp8(op); });
  if (!isa<gpu::GPUModuleOp>(root))
    skipKernels(target);
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(root, target, std::move(patterns), config);
}
