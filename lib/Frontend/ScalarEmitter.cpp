//===- ScalarEmitter.cpp - Scalar types and arithmetic --------------------===//

#include "ScalarEmitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;

//===----------------------------------------------------------------------===//
// Types and constants
//===----------------------------------------------------------------------===//

Type ScalarEmitter::getScalarType(const ast::Word &name) {
  Builder &b = builder;
  Type type;
#define SCALAR_TYPE(SPELLING, BITS, TYPE)                                      \
  if (name.is(SPELLING))                                                       \
    type = TYPE;
#include "ScalarTypes.def"
  if (!type) {
    auto guard = at(name.loc);
    unsupported("the type '" + name.text + "'");
  }
  return type;
}

unsigned ScalarEmitter::getBitWidth(StringRef typeName) {
  return llvm::StringSwitch<unsigned>(typeName)
#define SCALAR_TYPE(SPELLING, BITS, TYPE) .Case(SPELLING, BITS)
#include "ScalarTypes.def"
      ;
}

Type ScalarEmitter::getSignless(Type type) {
  if (!type.isUnsignedInteger())
    return type;
  return IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth());
}

std::string ScalarEmitter::describe(Type type) {
  return type.isIndex() ? "int" : tileflow::describe(type);
}

static unsigned getWidth(Type type) {
  return type.isIndex() ? IndexType::kInternalStorageBitWidth
                        : type.getIntOrFloatBitWidth();
}

static bool isUnsigned(Type type) {
  return type.isUnsignedInteger() || type.isInteger(1);
}

Scalar ScalarEmitter::makeInteger(Type type, int64_t value) {
  APInt bits = APInt(64, value).trunc(getWidth(type));
  return {create<arith::ConstantOp>(IntegerAttr::get(getSignless(type), bits)),
          type};
}

Scalar ScalarEmitter::makeFloat(Type type, APFloat value) {
  const llvm::fltSemantics &format = cast<FloatType>(type).getFloatSemantics();
  APFloat original = value;
  bool losesInfo = false;
  value.convert(format, APFloat::rmNearestTiesToEven, &losesInfo);
  // The 8-bit floats saturate, though `inf` stays what it is where it can.
  if (type.isFloat(8) && !value.isFinite() && !original.isNaN() &&
      (original.isFinite() || value.isNaN()))
    value = APFloat::getLargest(format, original.isNegative());
  return {create<arith::ConstantOp>(FloatAttr::get(type, value)), type};
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

Value ScalarEmitter::convertFloat(Value value, Type type) {
  if (value.getType() == type)
    return value;
  // arith.truncf folds only where nothing is lost.
  if (FloatAttr constant; matchPattern(value, m_Constant(&constant)))
    return makeFloat(type, constant.getValue()).value;
  if (getWidth(value.getType()) == getWidth(type))
    value = fold<arith::ExtFOp>(builder.getF32Type(), value);
  if (getWidth(value.getType()) < getWidth(type))
    return fold<arith::ExtFOp>(type, value);
  return fold<arith::TruncFOp>(type, value);
}

Value ScalarEmitter::convertInteger(const Scalar &scalar, Type type) {
  Value value = scalar.value;
  if (value.getType() == type)
    return value;
  if (scalar.type.isIndex() || type.isIndex())
    return isUnsigned(scalar.type) ? fold<arith::IndexCastUIOp>(type, value)
                                   : fold<arith::IndexCastOp>(type, value);
  if (getWidth(scalar.type) > getWidth(type))
    return fold<arith::TruncIOp>(type, value);
  return isUnsigned(scalar.type) ? fold<arith::ExtUIOp>(type, value)
                                 : fold<arith::ExtSIOp>(type, value);
}

/// Truncates towards zero. What is out of range gives the nearest integer, and
/// NaN gives 0.
Value ScalarEmitter::convertSaturating(const Scalar &scalar, Type type) {
  Type wide = scalar.type.isF64() ? scalar.type : builder.getF32Type();
  Value x = convertFloat(scalar.value, wide);
  unsigned width = getWidth(type);
  bool toUnsigned = isUnsigned(type);
  int64_t min = toUnsigned ? 0 : llvm::minIntN(width);
  int64_t max = toUnsigned ? -1 : llvm::maxIntN(width);
  // Both limits are powers of two or zero, and so are exact.
  auto lowLimit = static_cast<double>(min);
  double highLimit = std::ldexp(1.0, static_cast<int>(width) - !toUnsigned);

  Value result = toUnsigned ? fold<arith::FPToUIOp>(getSignless(type), x)
                            : fold<arith::FPToSIOp>(type, x);
  auto replaceIf = [&](arith::CmpFPredicate predicate, double limit,
                       int64_t replacement) {
    Value holds = fold<arith::CmpFOp>(predicate, x,
                                      makeFloat(wide, APFloat(limit)).value);
    result = fold<arith::SelectOp>(holds, makeInteger(type, replacement).value,
                                   result);
  };
  replaceIf(arith::CmpFPredicate::OLE, lowLimit, min);
  replaceIf(arith::CmpFPredicate::OGE, highLimit, max);
  replaceIf(arith::CmpFPredicate::UNO, 0.0, 0);
  return result;
}

Scalar ScalarEmitter::convert(const Scalar &scalar, Type type) {
  if (!scalar || !type)
    return {};
  if (scalar.type == type)
    return scalar;
  if (type.isInteger(1))
    return applyBinary("!=", scalar, makeIndex(0));

  Scalar result{nullptr, type, scalar.isMutable};
  bool fromFloat = isa<FloatType>(scalar.type);
  if (fromFloat && isa<FloatType>(type)) {
    result.value = convertFloat(scalar.value, type);
  } else if (fromFloat && type.isIndex()) {
    return convert(convert(scalar, builder.getI64Type()), type);
  } else if (fromFloat) {
    result.value = convertSaturating(scalar, type);
  } else if (!isa<FloatType>(type)) {
    result.value = convertInteger(scalar, getSignless(type));
  } else {
    Value integer = scalar.type.isIndex()
                        ? convertInteger(scalar, builder.getI64Type())
                        : scalar.value;
    Type direct = getArithmeticType(type);
    result.value = convertFloat(isUnsigned(scalar.type)
                                    ? fold<arith::UIToFPOp>(direct, integer)
                                    : fold<arith::SIToFPOp>(direct, integer),
                                type);
  }
  return result;
}

Scalar ScalarEmitter::toIndex(const Scalar &scalar) {
  if (scalar && isa<FloatType>(scalar.type)) {
    error() << "expected an integer, found " << describe(scalar.type);
    return {};
  }
  Scalar index = convert(scalar, builder.getIndexType());
  index.chunking = scalar.chunking;
  return index;
}

//===----------------------------------------------------------------------===//
// Promotion
//===----------------------------------------------------------------------===//

/// Booleans and 8-bit floats have no arithmetic of their own.
Type ScalarEmitter::getArithmeticType(Type type) {
  if (type.isInteger(1))
    return builder.getI32Type();
  return isa<FloatType>(type) && getWidth(type) == 8 ? builder.getF32Type()
                                                     : type;
}

Type ScalarEmitter::getCommonType(const Scalar &lhs, const Scalar &rhs) {
  if (lhs.type == rhs.type)
    return lhs.type;
  if (isa<FloatType>(lhs.type) != isa<FloatType>(rhs.type))
    return isa<FloatType>(lhs.type) ? lhs.type : rhs.type;
  if (isa<FloatType>(lhs.type) && getWidth(lhs.type) == getWidth(rhs.type))
    return builder.getF32Type();

  if (rhs.type.isIndex())
    return getCommonType(rhs, lhs);
  if (lhs.type.isIndex()) {
    // An index ranks as C's `int`, or as `long` if it is a constant that large,
    // but it loses no bits to a signed operand.
    std::optional<int64_t> constant = getConstantIntValue(lhs.value);
    bool isLong = constant && !llvm::isInt<32>(*constant);
    if (getWidth(rhs.type) == 64 || (rhs.type.isUnsignedInteger(32) && !isLong))
      return rhs.type;
    return constant && !isLong && !rhs.type.isInteger(1) ? builder.getI32Type()
                                                         : lhs.type;
  }
  auto rank = [](Type type) {
    return std::pair(getWidth(type), isUnsigned(type));
  };
  return rank(lhs.type) > rank(rhs.type) ? lhs.type : rhs.type;
}

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

Scalar ScalarEmitter::applyUnary(StringRef op, const Scalar &operand) {
  if (!operand || op == "+")
    return operand;
  if (op == "!") {
    Scalar truth = toBool(operand);
    return applyBinary("^", truth, makeInteger(truth.type, 1));
  }
  Scalar x = convert(operand, getArithmeticType(operand.type));
  if (!isa<FloatType>(x.type))
    return applyBinary(op == "-" ? "-" : "^",
                       makeInteger(x.type, op == "-" ? 0 : -1),
                       {x.value, x.type, x.isMutable});
  if (op == "-")
    return {fold<arith::NegFOp>(x.value), x.type, x.isMutable};
  error() << "'~' needs an integer, not " << describe(operand.type);
  return {};
}

/// Null if `op` is no comparison.
Value ScalarEmitter::compare(StringRef op, const Scalar &lhs,
                             const Scalar &rhs) {
  using I = arith::CmpIPredicate;
  using F = arith::CmpFPredicate;
  static constexpr struct {
    StringRef op;
    I ifSigned, ifUnsigned;
    F ifFloat;
  } kComparisons[] = {
      {"==", I::eq, I::eq, F::OEQ},  {"!=", I::ne, I::ne, F::UNE},
      {"<", I::slt, I::ult, F::OLT}, {"<=", I::sle, I::ule, F::OLE},
      {">", I::sgt, I::ugt, F::OGT}, {">=", I::sge, I::uge, F::OGE}};
  for (const auto &entry : kComparisons) {
    if (entry.op != op)
      continue;
    if (isa<FloatType>(lhs.type))
      return fold<arith::CmpFOp>(entry.ifFloat, lhs.value, rhs.value);
    return fold<arith::CmpIOp>(isUnsigned(lhs.type) ? entry.ifUnsigned
                                                    : entry.ifSigned,
                               lhs.value, rhs.value);
  }
  return nullptr;
}

Value ScalarEmitter::applyToFloats(StringRef op, Value lhs, Value rhs) {
  if (op == "+")
    return fold<arith::AddFOp>(lhs, rhs);
  if (op == "-")
    return fold<arith::SubFOp>(lhs, rhs);
  if (op == "*")
    return fold<arith::MulFOp>(lhs, rhs);
  if (op == "/")
    return fold<arith::DivFOp>(lhs, rhs);
  if (op == "%")
    return fold<arith::RemFOp>(lhs, rhs);
  error() << "'" << op << "' needs integers, not " << describe(lhs.getType());
  return nullptr;
}

Value ScalarEmitter::applyToIntegers(StringRef op, const Scalar &lhs,
                                     const Scalar &rhs) {
  Value a = lhs.value;
  Value b = rhs.value;
  bool asUnsigned = isUnsigned(lhs.type);
  if (op == "+")
    return fold<arith::AddIOp>(a, b);
  if (op == "-")
    return fold<arith::SubIOp>(a, b);
  if (op == "*")
    return fold<arith::MulIOp>(a, b);
  if (op == "&")
    return fold<arith::AndIOp>(a, b);
  if (op == "|")
    return fold<arith::OrIOp>(a, b);
  if (op == "^")
    return fold<arith::XOrIOp>(a, b);

  std::optional<int64_t> constant = getConstantIntValue(b);
  if (op == "<<" || op == ">>") {
    if (constant && (*constant < 0 || *constant >= getWidth(lhs.type))) {
      error() << "cannot shift " << describe(lhs.type) << " by " << *constant;
      return nullptr;
    }
    if (op == "<<")
      return fold<arith::ShLIOp>(a, b);
    return asUnsigned ? fold<arith::ShRUIOp>(a, b) : fold<arith::ShRSIOp>(a, b);
  }

  if (constant == 0) {
    error() << "division by zero";
    return nullptr;
  }
  if (op == "/")
    return asUnsigned ? fold<arith::DivUIOp>(a, b) : fold<arith::DivSIOp>(a, b);
  if (op == "%")
    return asUnsigned ? fold<arith::RemUIOp>(a, b) : fold<arith::RemSIOp>(a, b);
  assert(op == "cdiv" && "unknown operator");
  return asUnsigned ? fold<arith::CeilDivUIOp>(a, b)
                    : fold<arith::CeilDivSIOp>(a, b);
}

Scalar ScalarEmitter::applyBinary(StringRef op, const Scalar &lhs,
                                  const Scalar &rhs) {
  if (!lhs || !rhs)
    return {};
  Type type = getCommonType(lhs, rhs);
  // The amount of a shift has no say in the result's type.
  if ((op == "<<" || op == ">>") && !isa<FloatType>(type))
    type = getWidth(lhs.type) < 32 ? builder.getI32Type() : lhs.type;
  if (!type.isInteger(1) || !llvm::is_contained({"&", "|", "^"}, op))
    type = getArithmeticType(type);
  Scalar a = convert(lhs, type);
  Scalar b = convert(rhs, type);

  bool isMutable = lhs.isMutable || rhs.isMutable;
  if (Value truth = compare(op, a, b))
    return {truth, truth.getType(), isMutable};
  Scalar result{isa<FloatType>(type) ? applyToFloats(op, a.value, b.value)
                                     : applyToIntegers(op, a, b),
                type, isMutable};
  if (result && op == "cdiv")
    result.chunking = {toIndex(a).value, toIndex(b).value, nullptr};
  // An offset from a bounded variable keeps its bound.
  if (type.isIndex() && !a.bound != !b.bound) {
    result.bound = a.bound ? a.bound : b.bound;
    result.boundChunking = a.bound ? a.boundChunking : b.boundChunking;
  }
  return result;
}

Scalar ScalarEmitter::select(const Scalar &condition, const Scalar &ifTrue,
                             const Scalar &ifFalse) {
  if (!condition || !ifTrue || !ifFalse)
    return {};
  Type type = getCommonType(ifTrue, ifFalse);
  if (type.isInteger(1) && matchPattern(ifFalse.value, m_Zero()))
    return applyBinary("&", condition, ifTrue);
  if (type.isInteger(1) && matchPattern(ifTrue.value, m_One()))
    return applyBinary("|", condition, ifFalse);
  Value whenTrue = convert(ifTrue, type).value;
  Value whenFalse = convert(ifFalse, type).value;
  return {fold<arith::SelectOp>(condition.value, whenTrue, whenFalse), type,
          condition.isMutable || ifTrue.isMutable || ifFalse.isMutable};
}
