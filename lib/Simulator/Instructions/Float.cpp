//===- Float.cpp - Floating-point arithmetic ------------------------------===//
//
// An approximate instruction gives the host's result, which is within the
// error that the ISA allows but need not match the hardware's bits.
//
//===----------------------------------------------------------------------===//

#include "Lanewise.h"

#include <cfenv>
#include <cmath>

namespace croq::sim {
namespace {

using U = uint64_t;

/// What happens to operands and results around the operation itself.
struct Treatment {
  Kind kind;
  bool flushes, saturates, clampsAtZero;

  template <typename T>
  T before(T value) const {
    return flushes ? T(flushSubnormal(kind, value)) : value;
  }
  template <typename T>
  T after(T value) const {
    if (saturates)
      value = saturateToUnit(value);
    return clampsAtZero && value < 0 ? T(0) : before(value);
  }
};

template <typename T>
U toCanonicalBits(T value) {
  return std::isnan(value) ? lowBits(8 * sizeof(T) - 1) : toBits(value);
}

template <typename T, size_t arity, typename Fn>
Action decodeNative(Decoder &d, Type type, Treatment treatment, Fn fn) {
  if (!treatment.flushes && !treatment.saturates)
    return decodeUniform<arity>(d, type, [=](auto... bits) {
      return toCanonicalBits<T>(fn(fromBits<T>(bits)...));
    });
  return decodeUniform<arity>(d, type, [=](auto... bits) {
    return toCanonicalBits(
        treatment.after<T>(fn(treatment.before(fromBits<T>(bits))...)));
  });
}

/// A double is so much wider that rounding twice does no harm.
template <size_t arity, typename Fn>
Action decodeHalves(Decoder &d, Type type, Treatment treatment, Fn fn) {
  const float *table = getDecodeTable(type.kind);
  return decodeUniform<arity>(d, type, [=](auto... bits) {
    U result = 0;
    for (unsigned shift = 0; shift < type.getBits(); shift += 16) {
      double value =
          fn(treatment.before<double>(table[uint16_t(bits >> shift)])...);
      result |= encodeFloat(type.kind, treatment.after(value)) << shift;
    }
    return result;
  });
}

Action withHostRounding(Rounding rounding, Action action) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (rounding == Rounding::NearestEven)
    return action;
  return [mode = modes[unsigned(rounding)],
          action = std::move(action)](Warp &warp, LaneMask lanes) {
    std::fesetround(mode);
    action(warp, lanes);
    std::fesetround(FE_TONEAREST);
  };
}

template <size_t arity, typename Fn>
Action decodeFloat(Decoder &d, Fn fn) {
  Type type = d.takeType();
  Rounding rounding = d.acceptRounding().value_or(Rounding::NearestEven);
  Treatment treatment{type.kind, d.accept("ftz"), d.accept("sat"),
                      type.isHalf() && d.accept("relu")};
  if (type.kind == Kind::F32)
    return withHostRounding(rounding,
                            decodeNative<float, arity>(d, type, treatment, fn));
  if (type.kind == Kind::F64)
    return withHostRounding(
        rounding, decodeNative<double, arity>(d, type, treatment, fn));
  d.require(type.isHalf() && rounding == Rounding::NearestEven);
  return decodeHalves<arity>(d, type, treatment, fn);
}

template <size_t arity, typename Fn>
Action decodeOperator(Decoder &d) {
  return decodeFloat<arity>(d, Fn());
}

/// a * b + c for operands whose product is exact, rounded to odd so that it can
/// be rounded again.
double fuseToOdd(double a, double b, double c) {
  double product = a * b, sum = product + c, part = sum - product;
  double error = (product - (sum - part)) + (c - part);
  if (!std::isfinite(sum) || error == 0 || (toBits(sum) & 1))
    return sum;
  return std::nextafter(sum, error > 0 ? HUGE_VAL : -HUGE_VAL);
}

Action decodeFma(Decoder &d) {
  return decodeFloat<3>(
      d, [isHalf = d.peekType().isHalf()]<typename T>(T a, T b, T c) {
        if constexpr (std::is_same_v<T, double>)
          if (isHalf)
            return fuseToOdd(a, b, c);
        (void)isHalf;
        return std::fma(a, b, c);
      });
}

Action decodeDivide(Decoder &d) {
  // div.approx multiplies by a reciprocal, which underflows for a large
  // divisor.
  bool isApproximate = d.acceptAny({"approx", "full"}) == "approx";
  return decodeFloat<2>(d, [=]<typename T>(T a, T b) {
    if (isApproximate && std::fabs(b) > 0x1p126f)
      return a * std::copysign(T(0), b);
    return a / b;
  });
}

template <bool isMax>
Action decodeMinMax(Decoder &d) {
  bool keepsNaN = d.accept("NaN"), xorsSigns = d.accept("xorsign");
  if (xorsSigns)
    d.expect("abs");
  return decodeFloat<2>(d, [=]<typename T>(T a, T b) {
    T sign = std::signbit(a) != std::signbit(b) ? -1 : 1;
    if (xorsSigns) {
      a = std::fabs(a);
      b = std::fabs(b);
    }
    bool isLess = a < b || (a == b && std::signbit(a));
    T result = isLess == isMax ? b : a;
    if (std::isunordered(a, b))
      result = std::isnan(a) == keepsNaN ? a : b;
    return xorsSigns ? std::copysign(result, sign) : result;
  });
}

Action decodeCopySign(Decoder &d) {
  Type type = d.takeType();
  return decodeUniform<2>(d, type,
                          [mask = lowBits(type.getBits() - 1)](U a, U b) {
                            return (a & ~mask) | (b & mask);
                          });
}

/// Computed in double, so the result is as good as correctly rounded.
Action decodeFunction(Decoder &d) {
  static const std::map<std::string_view, double (*)(double)> functions = {
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"rcp", [](double x) { return 1 / x; }},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
      {"ex2", [](double x) { return std::exp2(x); }},
      {"lg2", [](double x) { return std::log2(x); }},
      {"sin", [](double x) { return std::sin(x); }},
      {"cos", [](double x) { return std::cos(x); }},
      {"tanh", [](double x) { return std::tanh(x); }}};
  std::string_view name = d.getName();
  d.require(d.accept("approx") || name == "sqrt" || name == "rcp");
  return decodeFloat<1>(d, functions.at(name));
}

Action decodeAbs(Decoder &d) {
  return decodeFloat<1>(d, [](auto a) { return std::fabs(a); });
}

} // namespace

void addFloatInstructions(InstructionTable &table) {
  table.insert({{"add", decodeOperator<2, std::plus<>>},
                {"sub", decodeOperator<2, std::minus<>>},
                {"mul", decodeOperator<2, std::multiplies<>>},
                {"neg", decodeOperator<1, std::negate<>>},
                {"abs", decodeAbs},
                {"fma", decodeFma},
                {"mad", decodeFma},
                {"div", decodeDivide},
                {"min", decodeMinMax<false>},
                {"max", decodeMinMax<true>},
                {"copysign", decodeCopySign}});
  for (std::string_view name :
       {"sqrt", "rcp", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"})
    table[name] = decodeFunction;
}

} // namespace croq::sim
