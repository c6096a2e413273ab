//===- DeviceMath.cpp - Arithmetic without libdevice ----------------------===//

#include "KernelsToNVVM.h"

#include "mlir/Conversion/ArithCommon/AttrToLLVMConverter.h"
#include "mlir/Conversion/LLVMCommon/VectorPattern.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace croq;

static Value callIntrinsic(ImplicitLocOpBuilder &builder, Type type,
                           const Twine &name, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(builder, type,
                                       builder.getStringAttr(name), operands)
      .getResult(0);
}

/// As PTX spells a pair, or empty for a format that it does not have.
static StringRef getPairName(Type type) {
  return TypeSwitch<Type, StringRef>(getElementTypeOrSelf(type))
      .Case([](Float8E4M3FNType) { return "e4m3x2"; })
      .Case([](Float8E5M2Type) { return "e5m2x2"; })
      .Default(StringRef());
}

/// Applies `convert` to the elements of a scalar or a vector, two at a time.
/// It is given them in order, and returns a vector of two.
static Value convertPairs(ImplicitLocOpBuilder &builder, Value input,
                          Type resultType,
                          function_ref<Value(Value, Value)> convert) {
  auto index = [&](int64_t value) -> Value {
    return LLVM::ConstantOp::create(builder, builder.getI32Type(), value);
  };
  auto element = [&](Value vector, int64_t position) -> Value {
    return LLVM::ExtractElementOp::create(builder, vector, index(position));
  };
  auto vectorType = dyn_cast<VectorType>(resultType);
  if (!vectorType)
    return element(convert(input, input), 0);

  int64_t count = vectorType.getNumElements();
  Value result = LLVM::PoisonOp::create(builder, vectorType);
  for (int64_t first = 0; first < count; first += 2) {
    int64_t last = std::min(first + 1, count - 1);
    Value low = element(input, first);
    Value pair = convert(low, element(input, last));
    for (int64_t position : llvm::seq_inclusive(first, last)) {
      Value converted = element(pair, position - first);
      result = LLVM::InsertElementOp::create(builder, result, converted,
                                             index(position));
    }
  }
  return result;
}

/// Exact, or else rounded to odd, so that a second rounding does no harm.
static Value convertToF32(ImplicitLocOpBuilder &builder, Value value) {
  Type f32 = builder.getF32Type(), i32 = builder.getI32Type();
  if (value.getType().isF32())
    return value;
  if (!value.getType().isF64())
    return LLVM::FPExtOp::create(builder, f32, value);
  Value cut = callIntrinsic(builder, f32, "llvm.nvvm.d2f.rz", value);
  Value isInexact = LLVM::FCmpOp::create(
      builder, LLVM::FCmpPredicate::one, value,
      LLVM::FPExtOp::create(builder, value.getType(), cut));
  Value bits = LLVM::BitcastOp::create(builder, i32, cut);
  Value odd = LLVM::OrOp::create(builder, bits,
                                 LLVM::ZExtOp::create(builder, i32, isInexact));
  return LLVM::BitcastOp::create(builder, f32, odd);
}

namespace {
struct TruncateToFp8 : ConvertOpToLLVMPattern<arith::TruncFOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(arith::TruncFOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    StringRef format = getPairName(op.getType());
    Type type = typeConverter->convertType(op.getType());
    if (format.empty() || op.getRoundingmode() ||
        isa<LLVM::LLVMArrayType>(type))
      return failure();
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    auto convert = [&](Value low, Value high) -> Value {
      Value pair = callIntrinsic(
          builder, builder.getI16Type(), "llvm.nvvm.ff.to." + format + ".rn",
          {convertToF32(builder, high), convertToF32(builder, low)});
      return LLVM::BitcastOp::create(
          builder, VectorType::get(2, builder.getI8Type()), pair);
    };
    rewriter.replaceOp(op,
                       convertPairs(builder, adaptor.getIn(), type, convert));
    return success();
  }
};

struct ExtendFp8 : ConvertOpToLLVMPattern<arith::ExtFOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(arith::ExtFOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    StringRef format = getPairName(op.getIn().getType());
    if (format.empty() || isa<LLVM::LLVMArrayType>(adaptor.getIn().getType()))
      return failure();
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    auto convert = [&](Value low, Value high) {
      Value halves = callIntrinsic(
          builder, VectorType::get(2, builder.getF16Type()),
          "llvm.nvvm." + format + ".to.f16x2.rn", pack(builder, low, high));
      return convertHalves(builder, halves, getElementTypeOrSelf(op.getType()));
    };
    rewriter.replaceOp(
        op, convertPairs(builder, adaptor.getIn(), op.getType(), convert));
    return success();
  }

  static Value pack(ImplicitLocOpBuilder &builder, Value low, Value high) {
    Type i16 = builder.getI16Type();
    Value eight = LLVM::ConstantOp::create(builder, i16, 8);
    Value shifted = LLVM::ShlOp::create(
        builder, LLVM::ZExtOp::create(builder, i16, high), eight);
    return LLVM::OrOp::create(builder, shifted,
                              LLVM::ZExtOp::create(builder, i16, low));
  }

  static Value convertHalves(ImplicitLocOpBuilder &builder, Value halves,
                             Type element) {
    auto type = VectorType::get(2, element);
    if (element.isF16())
      return halves;
    if (!element.isBF16())
      return LLVM::FPExtOp::create(builder, type, halves);
    return LLVM::FPTruncOp::create(
        builder, type, convertHalves(builder, halves, builder.getF32Type()));
  }
};

/// libdevice spends three more instructions on results below 2^-126.
struct ApproximateExp2 : ConvertOpToLLVMPattern<math::Exp2Op> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(math::Exp2Op op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!op.getType().isF32() ||
        !bitEnumContainsAll(op.getFastmath(), arith::FastMathFlags::afn))
      return failure();
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    rewriter.replaceOp(op, callIntrinsic(builder, op.getType(),
                                         "llvm.nvvm.ex2.approx.ftz",
                                         adaptor.getOperand()));
    return success();
  }
};

template <typename From, typename To>
using Native =
    VectorConvertToLLVMPattern<From, To, arith::AttrConvertFastMathToLLVM>;
} // namespace

void croq::populateDeviceMathPatterns(const LLVMTypeConverter &converter,
                                      RewritePatternSet &patterns,
                                      PatternBenefit benefit) {
  // Upstream sends these through libdevice, which takes time to link, and does
  // not use the instructions for pairs of halves.
  patterns.add<
      Native<arith::MaxNumFOp, LLVM::MaxNumOp>,
      Native<arith::MinNumFOp, LLVM::MinNumOp>,
      Native<math::AbsFOp, LLVM::FAbsOp>, Native<math::CeilOp, LLVM::FCeilOp>,
      Native<math::FloorOp, LLVM::FFloorOp>, Native<math::FmaOp, LLVM::FMAOp>,
      Native<math::RoundEvenOp, LLVM::RoundEvenOp>,
      Native<math::SqrtOp, LLVM::SqrtOp>, Native<math::TruncOp, LLVM::FTruncOp>,
      ApproximateExp2, ExtendFp8, TruncateToFp8>(converter, benefit);
}
