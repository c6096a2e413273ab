//===- Atomic.cpp - Read-modify-write operations --------------------------===//

#include "Atomic.h"

#include "Floats.h"
#include "Support.h"

#include <atomic>
#include <cmath>

namespace croq::sim {

std::optional<Atomic::Op> Atomic::parseOp(std::string_view name) {
  constexpr std::string_view names[] = {"add", "min", "max", "and",  "or",
                                        "xor", "inc", "dec", "exch", "cas"};
  for (unsigned index = 0; index < std::size(names); ++index)
    if (name == names[index])
      return Op(index);
  return std::nullopt;
}

static uint64_t combineFloats(const Atomic &atomic, uint64_t old,
                              uint64_t operand) {
  Kind kind = atomic.type.kind;
  auto flush = [&](double value) {
    return atomic.flushesSubnormals ? flushSubnormal(kind, value) : value;
  };
  uint64_t result = 0;
  for (unsigned shift = 0; shift < atomic.type.getBits();
       shift += atomic.type.elementBits) {
    double a = flush(decodeFloat(kind, old >> shift));
    double b = flush(decodeFloat(kind, operand >> shift));
    double value = atomic.op == Atomic::Add   ? a + b
                   : atomic.op == Atomic::Min ? std::fmin(a, b)
                                              : std::fmax(a, b);
    result |= encodeFloat(kind, flush(value)) << shift;
  }
  return result;
}

uint64_t Atomic::combine(uint64_t old, uint64_t operand,
                         uint64_t replacement) const {
  if (type.isFloat())
    return combineFloats(*this, old, operand);
  unsigned bits = type.getBits();
  old &= lowBits(bits);
  operand &= lowBits(bits);
  bool isLess = type.isSigned()
                    ? signExtend(old, bits) < signExtend(operand, bits)
                    : old < operand;
  switch (op) {
  case Add:
    return old + operand;
  case Min:
    return isLess ? old : operand;
  case Max:
    return isLess ? operand : old;
  case And:
    return old & operand;
  case Or:
    return old | operand;
  case Xor:
    return old ^ operand;
  case Inc:
    return old >= operand ? 0 : old + 1;
  case Dec:
    return old == 0 || old > operand ? operand : old - 1;
  case Exch:
    return operand;
  case Cas:
    break;
  }
  return old == operand ? replacement : old;
}

template <typename T>
static Atomic::Outcome update(const Atomic &atomic, uint8_t *target,
                              uint64_t operand, uint64_t replacement) {
  std::atomic_ref<T> cell(*reinterpret_cast<T *>(target));
  T old = cell.load(), next = 0;
  do
    next = T(atomic.combine(old, operand, replacement));
  while (!cell.compare_exchange_weak(old, next));
  return {old, old != next};
}

Atomic::Outcome Atomic::apply(uint8_t *target, uint64_t operand,
                              uint64_t replacement) const {
  if (type.getBits() == 16)
    return update<uint16_t>(*this, target, operand, replacement);
  if (type.getBits() == 32)
    return update<uint32_t>(*this, target, operand, replacement);
  return update<uint64_t>(*this, target, operand, replacement);
}

} // namespace croq::sim
