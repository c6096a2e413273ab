//===- Array.cpp - Dense arrays on the host -------------------------------===//

#include "croq/Tools/Array.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <random>

using namespace croq;
using namespace llvm;
using Kind = ElementType::Kind;

static_assert(std::endian::native == std::endian::little,
              "an element is taken to be the first bytes of a uint64_t");

std::string croq::printShape(ArrayRef<int64_t> shape) {
  return formatv("[{0}]", iterator_range(shape));
}

Expected<int64_t> Array::countBytes(const ElementType &type,
                                    ArrayRef<int64_t> shape) {
  // Empty extents are skipped, so that no stride of an empty array overflows.
  int64_t bytes = type.bytes;
  for (int64_t extent : shape)
    if (extent < 0 || MulOverflow(bytes, std::max<int64_t>(extent, 1), bytes))
      return createStringError("shape " + printShape(shape) + " is too large");
  return is_contained(shape, 0) ? 0 : bytes;
}

Expected<Array> Array::allocate(const ElementType &type,
                                ArrayRef<int64_t> shape) {
  Expected<int64_t> bytes = countBytes(type, shape);
  if (!bytes)
    return bytes.takeError();
  auto buffer = WritableMemoryBuffer::getNewUninitMemBuffer(*bytes);
  if (!buffer)
    return createStringError("not enough memory for an array of shape " +
                             printShape(shape));
  return Array(type, shape, std::move(buffer));
}

static const fltSemantics &getSemantics(const ElementType &type) {
  switch (type.code) {
  case CROQ_F8_E4M3:
    return APFloat::Float8E4M3FN();
  case CROQ_F8_E5M2:
    return APFloat::Float8E5M2();
  case CROQ_F16:
    return APFloat::IEEEhalf();
  case CROQ_BF16:
    return APFloat::BFloat();
  case CROQ_F32:
    return APFloat::IEEEsingle();
  default:
    return APFloat::IEEEdouble();
  }
}

static std::optional<uint64_t> parseFloatBits(const ElementType &type,
                                              StringRef text) {
  APFloat value(getSemantics(type));
  std::optional<APFloat::opStatus> status = expectedToOptional(
      value.convertFromString(text, APFloat::rmNearestTiesToEven));
  if (!status || (*status & APFloat::opOverflow))
    return std::nullopt;
  return value.bitcastToAPInt().getZExtValue();
}

static std::optional<uint64_t> parseBits(const ElementType &type,
                                         StringRef text) {
  switch (type.kind) {
  case Kind::Bool:
    return StringSwitch<std::optional<uint64_t>>(text)
        .Cases({"true", "1"}, 1)
        .Cases({"false", "0"}, 0)
        .Default(std::nullopt);
  case Kind::Signed:
    if (int64_t value;
        to_integer(text, value, 10) && isIntN(8 * type.bytes, value))
      return value;
    return std::nullopt;
  case Kind::Unsigned:
    if (uint64_t value;
        to_integer(text, value, 10) && isUIntN(8 * type.bytes, value))
      return value;
    return std::nullopt;
  case Kind::Float:
    return parseFloatBits(type, text);
  }
  llvm_unreachable("unknown kind of element");
}

template <typename Generator>
static void generate(const Array &array, Generator next) {
  MutableArrayRef<char> bytes = array.getBytes();
  unsigned step = array.getType().bytes;
  for (size_t offset = 0; offset < bytes.size(); offset += step) {
    uint64_t bits = next();
    std::memcpy(&bytes[offset], &bits, step);
  }
}

Error Array::fill(StringRef text) {
  std::optional<uint64_t> bits = parseBits(*type, text);
  if (!bits)
    return createStringError("'" + text + "' is not a value of type " +
                             type->name);
  generate(*this, [&] { return *bits; });
  return Error::success();
}

/// The bits of the values that fillRandomly draws from. Rounding a table once
/// is much quicker than rounding each element.
static std::vector<uint64_t> getRandomChoices(const ElementType &type) {
  if (type.kind != Kind::Float) {
    std::vector<uint64_t> choices(type.kind == Kind::Bool ? 2 : 16);
    std::iota(choices.begin(), choices.end(),
              uint64_t(type.kind == Kind::Signed ? -8 : 0));
    return choices;
  }
  constexpr int steps = 2047;
  std::vector<uint64_t> choices;
  for (int step = -steps; step < steps; ++step) {
    APFloat value(double(step) / steps);
    bool losesInfo;
    value.convert(getSemantics(type), APFloat::rmTowardZero, &losesInfo);
    choices.push_back(value.bitcastToAPInt().getZExtValue());
  }
  return choices;
}

void Array::fillRandomly(uint64_t seed) {
  std::vector<uint64_t> choices = getRandomChoices(*type);
  std::mt19937_64 engine(seed);
  generate(*this, [&] { return choices[engine() % choices.size()]; });
}

std::string Array::printScalar() const {
  uint64_t raw = 0;
  std::memcpy(&raw, getBytes().data(), type->bytes);
  APInt bits(8 * type->bytes, raw);
  if (type->kind == Kind::Bool)
    return raw ? "true" : "false";
  if (type->kind != Kind::Float)
    return toString(bits, 10, type->kind == Kind::Signed);
  SmallString<32> text;
  APFloat(getSemantics(*type), bits).toString(text);
  return std::string(text);
}
