//===- MathBuiltins.cpp - Built-in numeric functions ----------------------===//

#include "ScalarEmitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace croq::frontend;

namespace {
struct Builtin {
  StringRef name;
  unsigned arity;
  /// Set if one `math` op does the work.
  Value (*build)(OpBuilder &, Location, ValueRange) = nullptr;
};
} // namespace

template <typename OpT>
static Value buildOp(OpBuilder &builder, Location loc, ValueRange args) {
  return builder.createOrFold<OpT>(loc, args.front().getType(), args);
}

static Value buildFastExp2(OpBuilder &builder, Location loc, ValueRange args) {
  return math::Exp2Op::create(builder, loc, args.front(),
                              arith::FastMathFlags::afn);
}

static constexpr Builtin kBuiltins[] = {
    {"__acos", 1, buildOp<math::AcosOp>},
    {"__asin", 1, buildOp<math::AsinOp>},
    {"__atan", 1, buildOp<math::AtanOp>},
    {"__atan2", 2, buildOp<math::Atan2Op>},
    {"__ceil", 1, buildOp<math::CeilOp>},
    {"__cos", 1, buildOp<math::CosOp>},
    {"__cosh", 1, buildOp<math::CoshOp>},
    {"__erf", 1, buildOp<math::ErfOp>},
    {"__exp", 1, buildOp<math::ExpOp>},
    {"__exp2f", 1, buildFastExp2},
    {"__expm1", 1, buildOp<math::ExpM1Op>},
    {"__fabs", 1, buildOp<math::AbsFOp>},
    {"__floor", 1, buildOp<math::FloorOp>},
    {"__fmaf", 3, buildOp<math::FmaOp>},
    {"__log", 1, buildOp<math::LogOp>},
    {"__log1p", 1, buildOp<math::Log1pOp>},
    {"__pow", 2, buildOp<math::PowFOp>},
    {"__round", 1, buildOp<math::RoundOp>},
    {"__rsqrt", 1, buildOp<math::RsqrtOp>},
    {"__sin", 1, buildOp<math::SinOp>},
    {"__sinh", 1, buildOp<math::SinhOp>},
    {"__sqrt", 1, buildOp<math::SqrtOp>},
    {"__tan", 1, buildOp<math::TanOp>},
    {"__tanh", 1, buildOp<math::TanhOp>},
    {"__frcp_rn", 1},
    {"__gelu", 1},
    {"__isfinite", 1},
    {"__sigmoid", 1},
    {"__softplus", 1},
    {"__aligndown", 2},
    {"__alignup", 2},
    {"__max", 2},
    {"__min", 2},
    {"__sign", 1},
};

static const Builtin *findBuiltin(StringRef name) {
  const Builtin *builtin = llvm::find_if(
      kBuiltins, [&](const Builtin &entry) { return entry.name == name; });
  return builtin == std::end(kBuiltins) ? nullptr : builtin;
}

SmallVector<StringRef> ScalarEmitter::getBuiltinNames() {
  return llvm::map_to_vector(kBuiltins,
                             [](const Builtin &entry) { return entry.name; });
}

unsigned ScalarEmitter::getBuiltinArity(StringRef name) {
  const Builtin *builtin = findBuiltin(name);
  return builtin ? builtin->arity : 0;
}

/// The functions that keep integers as they are. `args` have one type.
Scalar ScalarEmitter::applyGenericBuiltin(StringRef name,
                                          ArrayRef<Scalar> args) {
  const Scalar &x = args.front();
  const Scalar &y = args.back();
  if (name == "__sign") {
    Scalar zero = convert(makeIndex(0), x.type);
    Scalar negative =
        select(applyBinary("<", x, zero), convert(makeIndex(-1), x.type), x);
    return select(applyBinary(">", x, zero), convert(makeIndex(1), x.type),
                  negative);
  }
  if (name.starts_with("__align")) {
    if (!toIndex(x))
      return {};
    return applyBinary(
        "*", applyBinary(name == "__alignup" ? "cdiv" : "/", x, y), y);
  }

  bool isMax = name == "__max";
  if (isa<FloatType>(x.type))
    return {isMax ? fold<arith::MaxNumFOp>(x.value, y.value)
                  : fold<arith::MinNumFOp>(x.value, y.value),
            x.type};
  if (x.type.isUnsignedInteger())
    return {isMax ? fold<arith::MaxUIOp>(x.value, y.value)
                  : fold<arith::MinUIOp>(x.value, y.value),
            x.type};
  return {isMax ? fold<arith::MaxSIOp>(x.value, y.value)
                : fold<arith::MinSIOp>(x.value, y.value),
          x.type};
}

/// The functions of one f32 or f64 that take several ops.
Scalar ScalarEmitter::applyActivation(StringRef name, const Scalar &x) {
  auto constant = [&](double value) {
    return makeFloat(x.type, APFloat(value));
  };
  auto sigmoid = [&](const Scalar &value) {
    Scalar decay = applyBuiltin("__exp", applyUnary("-", value));
    Scalar one = constant(1);
    return applyBinary("/", one, applyBinary("+", one, decay));
  };
  if (name == "__frcp_rn")
    return applyBinary("/", constant(1), x);
  if (name == "__sigmoid")
    return sigmoid(x);
  if (name == "__gelu") {
    // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
    double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    Scalar square = applyBinary("*", x, x);
    Scalar cubic = applyBinary("*", square, constant(0.044715 * scale));
    Scalar slope = applyBinary("+", cubic, constant(scale));
    Scalar gate = sigmoid(applyBinary("*", x, slope));
    // An exact quotient takes a branch, and the exponential is no more exact.
    if (auto quotient = gate.value.getDefiningOp<arith::DivFOp>())
      quotient.setFastmath(arith::FastMathFlags::afn);
    return applyBinary("*", x, gate);
  }
  Scalar magnitude = applyBuiltin("__fabs", x);
  if (name == "__isfinite")
    return applyBinary("<", magnitude, constant(HUGE_VAL));
  // max(x, 0) + log(1 + exp(-|x|)) does not overflow.
  assert(name == "__softplus" && "unknown built-in");
  Scalar tail = applyBuiltin("__log1p",
                             applyBuiltin("__exp", applyUnary("-", magnitude)));
  return applyBinary("+", applyBuiltin("__max", {x, constant(0)}), tail);
}

Scalar ScalarEmitter::applyBuiltin(StringRef name, ArrayRef<Scalar> args) {
  if (!llvm::all_of(args, [](const Scalar &arg) { return bool(arg); }))
    return {};
  Scalar widest = args.front();
  for (const Scalar &arg : args.drop_front())
    widest = convert(arg, getCommonType(widest, arg));
  Type type = getArithmeticType(widest.type);
  bool isGeneric = llvm::is_contained(
      {"__aligndown", "__alignup", "__max", "__min", "__sign"}, name);
  if (!isGeneric && !isa<FloatType>(type))
    type = builder.getF32Type();

  // 16-bit floats are computed in f32, and rounded once.
  Type working = isGeneric || type.isF64() ? type : builder.getF32Type();
  SmallVector<Scalar, 3> operands = llvm::map_to_vector<3>(
      args, [&](const Scalar &arg) { return convert(arg, working); });
  Scalar result;
  if (isGeneric) {
    result = applyGenericBuiltin(name, operands);
  } else if (auto *build = findBuiltin(name)->build) {
    result = {build(builder, loc(),
                    llvm::map_to_vector(
                        operands, [](const Scalar &x) { return x.value; })),
              working};
  } else {
    result = applyActivation(name, operands.front());
  }
  result.isMutable =
      llvm::any_of(args, [](const Scalar &arg) { return arg.isMutable; });
  return name == "__isfinite" ? result : convert(result, type);
}
