//===- TensorMap.h - Tensor maps and the tiles they move --------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_TENSORMAP_H
#define CROQ_LIB_SIMULATOR_TENSORMAP_H

#include "AsyncCopies.h"

namespace croq::sim {

/// Where a 16-byte chunk lies in shared memory under a swizzle of 32, 64 or 128
/// bytes, or none (0 or 16). The pattern is a function of the address.
constexpr uint32_t swizzle(uint32_t address, uint32_t swizzleBytes) {
  return swizzleBytes == 0 ? address
                           : address ^ (address >> 3 & (swizzleBytes - 16));
}

class TensorMap {
public:
  using Coordinates = std::array<int32_t, 5>;

  /// Applies the rules of cuTensorMapEncodeTiled.
  static void encode(const runtime::TensorMapDescription &description,
                     CroqTensorMap &map);
  static TensorMap load(BlockMemory &memory, Space space, uint64_t address,
                        unsigned thread);

  unsigned getRank() const { return description.rank; }
  Type getElementType() const;

  /// The pieces that move the box at `origin` to or from shared memory.
  std::vector<Piece> getPieces(BlockMemory &memory, const Coordinates &origin,
                               uint32_t sharedAddress, bool isStore,
                               unsigned thread) const;

private:
  void checkUse(const Coordinates &origin, uint32_t sharedAddress,
                bool isStore) const;
  /// The address of a row of the box, or none if it is outside the tensor.
  std::optional<uint64_t> getRowAddress(const Coordinates &origin,
                                        uint64_t row) const;

  uint64_t marker;
  runtime::TensorMapDescription description;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_TENSORMAP_H
