//===- Scalars.cpp - Monoids and conversions on elements ------------------===//

#include "croq/Dialect/TileFlow/IR/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace croq;
using namespace croq::tileflow;

static Type getSignless(Type type) {
  return type.isInteger()
             ? IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth())
             : type;
}

static arith::AtomicRMWKind getArithKind(Combiner kind, Type type) {
  using enum arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(type), isUnsigned = type.isUnsignedInteger();
  switch (kind) {
  case Combiner::Add:
    return isFloat ? addf : addi;
  case Combiner::Mul:
    return isFloat ? mulf : muli;
  case Combiner::Min:
    return isFloat ? minimumf : isUnsigned ? minu : mins;
  case Combiner::Max:
    return isFloat ? maximumf : isUnsigned ? maxu : maxs;
  case Combiner::And:
    return andi;
  case Combiner::Or:
    return ori;
  case Combiner::Xor:
    return xori;
  }
  llvm_unreachable("unknown combiner");
}

TypedAttr tileflow::getIdentity(Combiner kind, Type elementType) {
  OpBuilder builder(elementType.getContext());
  return arith::getIdentityValueAttr(getArithKind(kind, elementType),
                                     getSignless(elementType), builder,
                                     builder.getUnknownLoc());
}

Value tileflow::buildCombine(ImplicitLocOpBuilder &builder, Combiner kind,
                             Type elementType, Value lhs, Value rhs) {
  return arith::getReductionOp(getArithKind(kind, elementType), builder,
                               builder.getLoc(), lhs, rhs);
}

Value tileflow::buildConversion(ImplicitLocOpBuilder &builder, Value value,
                                Type from, Type to) {
  if (from == to)
    return value;
  if (to.isInteger(1)) {
    Value zero = arith::ConstantOp::create(
        builder, builder.getZeroAttr(value.getType()));
    if (from.isInteger())
      return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, value,
                                   zero);
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE, value,
                                 zero);
  }
  // f32 holds every value of two formats of the same width.
  if (isa<FloatType>(from) && isa<FloatType>(to) &&
      from.getIntOrFloatBitWidth() == to.getIntOrFloatBitWidth())
    value = arith::ExtFOp::create(builder, builder.getF32Type(), value);
  Type integer = from.isInteger() ? from : to;
  return convertScalarToDtype(builder, builder.getLoc(), value, getSignless(to),
                              integer.isUnsignedInteger() ||
                                  integer.isInteger(1));
}
