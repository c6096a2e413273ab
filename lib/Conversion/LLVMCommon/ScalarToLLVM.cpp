//===- ScalarToLLVM.cpp - Scalar code to LLVM -----------------------------===//

#include "croq/Conversion/LLVMCommon.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace croq;

namespace {
/// LLVM's own conversions give poison for a value out of range.
template <typename Op>
struct SaturatingConversion : ConvertOpToLLVMPattern<Op> {
  using ConvertOpToLLVMPattern<Op>::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    StringRef intrinsic = std::is_same_v<Op, arith::FPToSIOp>
                              ? "llvm.fptosi.sat"
                              : "llvm.fptoui.sat";
    rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
        op, op.getType(), rewriter.getStringAttr(intrinsic), adaptor.getIn());
    return success();
  }
};
} // namespace

void croq::populateScalarToLLVMPatterns(const LLVMTypeConverter &converter,
                                        RewritePatternSet &patterns) {
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns,
                                       /*approximateLog1p=*/false);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  patterns.add<SaturatingConversion<arith::FPToSIOp>,
               SaturatingConversion<arith::FPToUIOp>>(converter,
                                                      kScalarBenefit);
}

Value croq::buildCast(ImplicitLocOpBuilder &builder, Type type, Value value) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, type, value).getResult(0);
}

/// Only those in the entry block can become registers, and one in a loop would
/// grow the stack.
static void hoistAllocation(LLVM::AllocaOp alloca) {
  Block &entry = alloca->getParentRegion()->front();
  Value count = alloca.getArraySize();
  if (alloca->getBlock() == &entry || !matchPattern(count, m_Constant()))
    return;
  alloca->moveBefore(&entry, entry.begin());
  count.getDefiningOp()->moveBefore(alloca);
}

LogicalResult croq::convertToLLVM(Operation *root, ConversionTarget &target,
                                  RewritePatternSet &&patterns) {
  target.addLegalDialect<LLVM::LLVMDialect>();
  target.addLegalOp<UnrealizedConversionCastOp>();
  target.addLegalOp(root->getName());
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::AfterPatterns;
  if (failed(applyFullConversion(root, target, std::move(patterns), config)))
    return failure();

  SmallVector<UnrealizedConversionCastOp> casts, remaining;
  SmallVector<LLVM::AllocaOp> allocations;
  for (auto function : root->getRegion(0).getOps<LLVM::LLVMFuncOp>()) {
    append_range(casts, function.getOps<UnrealizedConversionCastOp>());
    append_range(allocations, function.getOps<LLVM::AllocaOp>());
  }
  reconcileUnrealizedCasts(casts, &remaining);
  if (!remaining.empty())
    return remaining.front().emitError("cannot convert a value from ")
           << remaining.front().getOperandTypes() << " to "
           << remaining.front().getResultTypes();
  for_each(allocations, hoistAllocation);
  return success();
}

SmallVector<tileflow::AssertOp> croq::getDeviceChecks(gpu::GPUFuncOp kernel) {
  SmallVector<tileflow::AssertOp> checks;
  kernel.walk([&](tileflow::AssertOp check) { checks.push_back(check); });
  return checks;
}
