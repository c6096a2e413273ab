//===- Lanewise.h - Instructions that act on each lane alone ----*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_LANEWISE_H
#define CROQ_LIB_SIMULATOR_LANEWISE_H

#include "../Decoder.h"
#include "../Warp.h"

#include <utility>

namespace croq::sim {

/// Sets `result` to `fn` of the raw bits of `operands`.
template <typename Fn, typename... Operands>
Action mapLanes(Operand result, Fn fn, Operands... operands) {
  return [=](Warp &warp, LaneMask lanes) {
    [&](uint64_t *out, const auto *...in) {
      if (lanes != allLanes)
        return forEachLane(lanes,
                           [&](unsigned lane) { out[lane] = fn(in[lane]...); });
      for (unsigned lane = 0; lane < warpSize; ++lane)
        out[lane] = fn(in[lane]...);
    }(warp.write(result).data(), warp.read(operands).data()...);
  };
}

/// Decodes `d, a, b...` with the given types, and maps `fn` over the raw bits.
template <typename Fn, typename... Types>
Action decodeRaw(Decoder &d, Fn fn, Type result, Types... sources) {
  return [&]<size_t... index>(std::index_sequence<index...>) {
    Operand destination = d.destination(d[0], result);
    std::array operands = {d.source(d[index + 1], sources)...};
    return mapLanes(destination, fn, operands[index]...);
  }(std::index_sequence_for<Types...>());
}

/// The same with `arity` sources, all of one type.
template <size_t arity, typename Fn>
Action decodeUniform(Decoder &d, Type type, Fn fn) {
  return [&]<size_t... index>(std::index_sequence<index...>) {
    return decodeRaw(d, fn, type, (void(index), type)...);
  }(std::make_index_sequence<arity>());
}

/// Takes an integer type of 16, 32 or 64 bits.
inline Type takeIntegerType(Decoder &d) {
  Type type = d.takeType();
  d.require(type.isInteger() && type.count == 1 && type.getBits() >= 16);
  return type;
}

/// Extends the low bits of a register to 64, as an integer type says.
class Extender {
public:
  explicit Extender(Type type)
      : mask(lowBits(type.elementBits)),
        sign(type.isSigned() ? uint64_t(1) << (type.elementBits - 1) : 0) {}

  uint64_t operator()(uint64_t bits) const { return getKey(bits) - sign; }
  /// Keys compare as unsigned numbers the way their values do.
  uint64_t getKey(uint64_t bits) const { return (bits & mask) ^ sign; }
  __int128 getValue(uint64_t bits) const {
    return __int128(getKey(bits)) - sign;
  }

private:
  uint64_t mask, sign;
};

inline __int128 clampTo(__int128 value, unsigned bits, bool isSigned) {
  __int128 max = lowBits(bits - isSigned), min = isSigned ? -max - 1 : 0;
  return value < min ? min : value > max ? max : value;
}

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_LANEWISE_H
