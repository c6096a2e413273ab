//===- Float8.cpp - 8-bit floats without instructions ---------------------===//

#include "Float8.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;

constexpr int64_t kMagnitudeMask = 0x7f;

static FloatType getFormat(Value value) {
  return cast<FloatType>(getElementTypeOrSelf(value));
}

static bool isFp8(Value value) {
  return isa<Float8E4M3FNType, Float8E5M2Type>(getFormat(value));
}

static int getFractionBits(FloatType type) {
  return static_cast<int>(type.getFPMantissaWidth()) - 1;
}

static int getMinExponent(FloatType type) {
  return APFloat::semanticsMinExponent(type.getFloatSemantics());
}

namespace {
/// Works on scalars or vectors, in f64 where one side is, and otherwise in f32.
class Converter : ImplicitLocOpBuilder {
public:
  Converter(Operation *op, OpBuilder &builder, FloatType narrow)
      : ImplicitLocOpBuilder(op->getLoc(), builder), narrow(narrow),
        wide(getFormat(op->getOperand(0)).isF64() ? getF64Type()
                                                  : getF32Type()),
        like(op->getResult(0).getType()),
        shift(getFractionBits(wide) - getFractionBits(narrow)) {}

  Value extend(Value input, Type result) {
    Value bits = make<arith::ExtUIOp>(
        getBitsType(), make<arith::BitcastOp>(shaped(getI8Type()), input));
    Value magnitude = make<arith::AndIOp>(bits, integer(kMagnitudeMask));
    Value moved = make<arith::ShLIOp>(magnitude, integer(shift));
    // The product corrects the exponent's bias, of subnormal numbers too.
    Value finite = toBits(make<arith::MulFOp>(
        toFloat(moved), number(std::ldexp(1.0, getMinExponent(narrow) -
                                                   getMinExponent(wide)))));
    Value special = make<arith::OrIOp>(moved, toBits(number(HUGE_VAL)));
    Value isSpecial = make<arith::CmpIOp>(
        arith::CmpIPredicate::ugt, magnitude,
        integer(getLargest().bitcastToAPInt().getSExtValue()));
    Value sign = make<arith::ShLIOp>(make<arith::XOrIOp>(bits, magnitude),
                                     integer(wide.getWidth() - 8));
    Value value = toFloat(make<arith::OrIOp>(
        make<arith::SelectOp>(isSpecial, special, finite), sign));
    if (value.getType() == result)
      return value;
    return getElementTypeOrSelf(result).isF64()
               ? make<arith::ExtFOp>(result, value)
               : make<arith::TruncFOp>(result, value);
  }

  Value truncate(Value input, Type result) {
    if (getFormat(input) != wide)
      input = make<arith::ExtFOp>(shaped(wide), input);
    Value bits = toBits(input);
    Value magnitude =
        make<arith::AndIOp>(bits, integer(llvm::maxIntN(wide.getWidth())));
    Value sign = make<arith::ShRUIOp>(make<arith::XOrIOp>(bits, magnitude),
                                      integer(wide.getWidth() - 8));
    magnitude = make<arith::MinUIOp>(
        magnitude, toBits(number(getLargest().convertToDouble())));
    Value isSubnormal = make<arith::CmpIOp>(
        arith::CmpIPredicate::ult, magnitude,
        toBits(number(std::ldexp(1.0, getMinExponent(narrow)))));
    Value rounded = make<arith::SelectOp>(
        isSubnormal, roundSubnormal(magnitude), roundNormal(magnitude));
    Value isNan = make<arith::CmpFOp>(arith::CmpFPredicate::UNO, input, input);
    Value code = make<arith::SelectOp>(isNan, integer(kMagnitudeMask),
                                       make<arith::OrIOp>(rounded, sign));
    return make<arith::BitcastOp>(
        result, make<arith::TruncIOp>(shaped(getI8Type()), code));
  }

private:
  template <typename OpT, typename... Args>
  Value make(Args... args) {
    return OpT::create(*this, args...);
  }

  Type shaped(Type element) {
    auto vector = dyn_cast<VectorType>(like);
    return vector ? vector.clone(element) : element;
  }
  Type getBitsType() { return shaped(getIntegerType(wide.getWidth())); }
  APFloat getLargest() {
    return APFloat::getLargest(narrow.getFloatSemantics());
  }

  Value integer(int64_t value) {
    return createScalarOrSplatConstant(*this, getLoc(), getBitsType(), value);
  }
  Value number(double value) {
    return createScalarOrSplatConstant(*this, getLoc(), shaped(wide),
                                       getFloatAttr(wide, value).getValue());
  }
  Value toBits(Value value) {
    return make<arith::BitcastOp>(getBitsType(), value);
  }
  Value toFloat(Value bits) {
    return make<arith::BitcastOp>(shaped(wide), bits);
  }

  /// Adding a number whose last place is the narrow type's rounds to that.
  Value roundSubnormal(Value magnitude) {
    Value large = number(std::ldexp(1.0, getMinExponent(narrow) + shift));
    Value sum = make<arith::AddFOp>(toFloat(magnitude), large);
    return make<arith::SubIOp>(toBits(sum), toBits(large));
  }

  /// To nearest, and a tie to even.
  Value roundNormal(Value magnitude) {
    Value isOdd = make<arith::AndIOp>(
        make<arith::ShRUIOp>(magnitude, integer(shift)), integer(1));
    Value half =
        make<arith::AddIOp>(isOdd, integer((int64_t{1} << (shift - 1)) - 1));
    Value cut = make<arith::ShRUIOp>(make<arith::AddIOp>(magnitude, half),
                                     integer(shift));
    int64_t bias = getMinExponent(narrow) - getMinExponent(wide);
    return make<arith::SubIOp>(cut, integer(bias << getFractionBits(narrow)));
  }

  FloatType narrow, wide;
  Type like;
  /// The bits of the wide type's fraction that the narrow one lacks.
  int shift;
};
} // namespace

static LogicalResult expandExtension(arith::ExtFOp op,
                                     PatternRewriter &rewriter) {
  if (!isFp8(op.getIn()))
    return failure();
  rewriter.replaceOp(op, Converter(op, rewriter, getFormat(op.getIn()))
                             .extend(op.getIn(), op.getType()));
  return success();
}

static LogicalResult expandTruncation(arith::TruncFOp op,
                                      PatternRewriter &rewriter) {
  if (!isFp8(op) || op.getRoundingmode())
    return failure();
  rewriter.replaceOp(op, Converter(op, rewriter, getFormat(op))
                             .truncate(op.getIn(), op.getType()));
  return success();
}

void croq::populateFloat8ExpansionPatterns(RewritePatternSet &patterns) {
  patterns.add(expandExtension);
  patterns.add(expandTruncation);
}
