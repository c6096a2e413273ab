//===- Types.cpp - PTX's types and state spaces ---------------------------===//

#include "Types.h"

#include <array>
#include <unordered_map>

namespace croq::sim {

static constexpr std::array<std::string_view, 6> spaceNames = {
    "generic", "shared", "local", "param", "const", "global"};

std::optional<Space> parseSpace(std::string_view name) {
  if (name == "shared::cta" || name == "shared::cluster")
    return Space::Shared;
  if (name == "param::entry" || name == "param::func")
    return Space::Param;
  for (unsigned index = 1; index < spaceNames.size(); ++index)
    if (name == spaceNames[index])
      return Space(index);
  return std::nullopt;
}

std::string_view getName(Space space) { return spaceNames[unsigned(space)]; }

std::optional<Type> parseType(std::string_view name) {
  using enum Kind;
  static const std::unordered_map<std::string_view, Type> types = {
      {"pred", {Pred, 1}},
      {"b8", {Bits, 8}},
      {"b16", b16},
      {"b32", b32},
      {"b64", b64},
      {"u8", {Unsigned, 8}},
      {"u16", {Unsigned, 16}},
      {"u32", {Unsigned, 32}},
      {"u64", {Unsigned, 64}},
      {"s8", {Signed, 8}},
      {"s16", {Signed, 16}},
      {"s32", {Signed, 32}},
      {"s64", {Signed, 64}},
      {"u16x2", {Unsigned, 16, 2}},
      {"s16x2", {Signed, 16, 2}},
      {"f64", {F64, 64}},
      {"f32", {F32, 32}},
      {"tf32", {TF32, 32}},
      {"f16", {F16, 16}},
      {"f16x2", {F16, 16, 2}},
      {"bf16", {BF16, 16}},
      {"bf16x2", {BF16, 16, 2}},
      {"e4m3", {E4M3, 8}},
      {"e4m3x2", {E4M3, 8, 2}},
      {"e5m2", {E5M2, 8}},
      {"e5m2x2", {E5M2, 8, 2}}};
  auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

} // namespace croq::sim
