//===- Support.h - Lanes, bits and messages ---------------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_SUPPORT_H
#define CROQ_LIB_SIMULATOR_SUPPORT_H

#include <array>
#include <bit>
#include <cstdint>
#include <sstream>
#include <string>
#include <type_traits>

namespace croq::sim {

constexpr unsigned warpSize = 32;

using LaneMask = uint32_t;
constexpr LaneMask allLanes = ~LaneMask(0);

/// One register of a warp. A reader ignores the bits above its type.
using Lanes = std::array<uint64_t, warpSize>;

/// Fills what holds no defined value: NaN in every floating-point format.
constexpr uint8_t poisonByte = 0xff;

template <typename Fn>
inline void forEachLane(LaneMask lanes, Fn fn) {
  for (; lanes; lanes &= lanes - 1)
    fn(unsigned(std::countr_zero(lanes)));
}

constexpr LaneMask laneBit(unsigned lane) { return LaneMask(1) << lane; }
constexpr bool hasLane(LaneMask lanes, unsigned lane) {
  return lanes >> lane & 1;
}
constexpr unsigned firstLane(LaneMask lanes) { return std::countr_zero(lanes); }

constexpr uint64_t lowBits(unsigned count) {
  return count >= 64 ? ~uint64_t(0) : (uint64_t(1) << count) - 1;
}
constexpr int64_t signExtend(uint64_t value, unsigned bits) {
  return int64_t(value << (64 - bits)) >> (64 - bits);
}
constexpr uint64_t alignTo(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

template <typename T>
inline T fromBits(uint64_t bits) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<float>(uint32_t(bits));
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<double>(bits);
  else
    return T(bits);
}

template <typename T>
inline uint64_t toBits(T value) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<uint32_t>(value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<uint64_t>(value);
  else
    return uint64_t(value);
}

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

struct Instruction;

/// An error in a running kernel. Whoever knows where it happened adds that.
struct Fault {
  std::string message;
  const Instruction *instruction = nullptr;
};

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fault(Parts... parts) {
  throw Fault{concat(parts...)};
}

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_SUPPORT_H
