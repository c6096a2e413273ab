//===- TensorMap.cpp - Tensor maps and the tiles they move ----------------===//

#include "TensorMap.h"

#include <algorithm>
#include <cstring>

namespace croq::sim {

using runtime::TensorMapDescription;

constexpr uint64_t validMarker = 0x50414d524f534e54;
constexpr uint32_t chunkBytes = 16;

static std::optional<Type> getType(CroqType type) {
  // In the order of CroqType. The driver knows no signed type below 32 bits.
  constexpr std::string_view names[] = {"u8",  "u8",  "u8",   "u16", "u16",
                                        "s32", "u32", "s64",  "u64", "u8",
                                        "u8",  "f16", "bf16", "f32", "f64"};
  static_assert(std::size(names) == CROQ_F64 + 1);
  return size_t(type) < std::size(names) ? parseType(names[type])
                                         : std::nullopt;
}

template <typename... Parts>
static void require(bool condition, Parts... parts) {
  if (!condition)
    throw runtime::DeviceError(concat("invalid tensor map: ", parts...));
}

static void validate(const TensorMapDescription &map) {
  std::optional<Type> type = getType(map.type);
  require(type.has_value(), "unknown element type");
  require(map.rank >= 1 && map.rank <= 5, "the rank must be from 1 to 5, not ",
          map.rank);
  require(map.address % 16 == 0, "the address must be aligned to 16 bytes");
  for (unsigned dim = 0; dim < map.rank; ++dim) {
    require(map.extents[dim] >= 1 && map.extents[dim] <= uint64_t(1) << 32,
            "an extent must be from 1 to 2^32, not ", map.extents[dim]);
    require(map.box[dim] >= 1 && map.box[dim] <= 256,
            "a box extent must be from 1 to 256, not ", map.box[dim]);
  }
  for (unsigned dim = 0; dim + 1 < map.rank; ++dim)
    require(map.strideBytes[dim] % 16 == 0 && map.strideBytes[dim] >> 40 == 0,
            "a stride must be a multiple of 16 bytes below 2^40, not ",
            map.strideBytes[dim]);
  uint32_t rowBytes = map.box[0] * type->getBytes();
  uint32_t span = map.swizzleBytes;
  require(rowBytes % 16 == 0,
          "the box's rows must be a multiple of 16 bytes, not ", rowBytes);
  require(span == 0 || span == 32 || span == 64 || span == 128,
          "the swizzle must be 0, 32, 64 or 128 bytes, not ", span);
  require(span == 0 || rowBytes <= span, "the box's rows of ", rowBytes,
          " bytes exceed the swizzle of ", span, " bytes");
}

void TensorMap::encode(const TensorMapDescription &description,
                       CroqTensorMap &map) {
  validate(description);
  TensorMap encoded{};
  encoded.marker = validMarker;
  encoded.description = description;
  static_assert(sizeof(encoded) <= sizeof(map));
  map = {};
  std::memcpy(map.opaque, &encoded, sizeof(encoded));
}

TensorMap TensorMap::load(BlockMemory &memory, Space space, uint64_t address,
                          unsigned thread) {
  Space home = space == Space::Generic ? getSpaceOf(address) : space;
  if (home == Space::Shared || home == Space::Local)
    fault("a tensor map cannot be in ", getName(home), " memory");
  TensorMap map;
  std::memcpy(
      &map,
      memory.access({AccessKind::Read, space, address, sizeof(CroqTensorMap),
                     alignof(CroqTensorMap), thread}),
      sizeof(map));
  if (map.marker != validMarker)
    fault("the operand is not an encoded tensor map");
  validate(map.description);
  return map;
}

Type TensorMap::getElementType() const { return *getType(description.type); }

void TensorMap::checkUse(const Coordinates &origin, uint32_t sharedAddress,
                         bool isStore) const {
  int64_t elementBytes = getElementType().getBytes();
  if (sharedAddress % 128 != 0)
    fault("the tile at ", BlockMemory::describeShared(sharedAddress),
          " must be aligned to 128 bytes");
  if (origin[0] * elementBytes % 16 != 0)
    fault("the innermost coordinate, ", origin[0],
          ", must be a multiple of 16 bytes");
  if (isStore && std::ranges::min(origin) < 0)
    fault("a store cannot start at the negative coordinate ",
          std::ranges::min(origin));
  if (description.box[0] * elementBytes < description.swizzleBytes)
    fault("the simulator does not model a box that is narrower than its "
          "swizzle of ",
          description.swizzleBytes, " bytes");
}

std::optional<uint64_t> TensorMap::getRowAddress(const Coordinates &origin,
                                                 uint64_t row) const {
  uint64_t address = description.address;
  for (unsigned dim = 1; dim < description.rank; ++dim) {
    uint64_t index = origin[dim] + row % description.box[dim];
    if (index >= description.extents[dim])
      return std::nullopt;
    address += index * description.strideBytes[dim - 1];
    row /= description.box[dim];
  }
  return address;
}

std::vector<Piece> TensorMap::getPieces(BlockMemory &memory,
                                        const Coordinates &origin,
                                        uint32_t sharedAddress, bool isStore,
                                        unsigned thread) const {
  checkUse(origin, sharedAddress, isStore);
  int64_t elementBytes = getElementType().getBytes();
  int64_t tensorRowBytes = int64_t(description.extents[0]) * elementBytes;
  int64_t begin = origin[0] * elementBytes;
  int64_t end = begin + description.box[0] * elementBytes;
  uint64_t rowCount = 1;
  for (unsigned dim = 1; dim < description.rank; ++dim)
    rowCount *= description.box[dim];

  auto access = [&](Space space, uint64_t address, uint32_t bytes) {
    bool writes = isStore == (space == Space::Global);
    return memory.access({writes ? AccessKind::Write : AccessKind::Read, space,
                          address, bytes, chunkBytes, thread});
  };
  std::vector<Piece> pieces;
  for (uint64_t row = 0; row < rowCount; ++row) {
    std::optional<uint64_t> rowAddress = getRowAddress(origin, row);
    for (int64_t offset = begin; offset < end; offset += chunkBytes) {
      uint8_t *shared =
          access(Space::Shared,
                 swizzle(sharedAddress, description.swizzleBytes), chunkBytes);
      sharedAddress += chunkBytes;
      if (!rowAddress || offset < 0 || offset >= tensorRowBytes) {
        if (!isStore)
          pieces.push_back({shared, nullptr, chunkBytes, 0});
      } else if (isStore) {
        // The hardware writes all of a chunk in which a row ends.
        pieces.push_back(
            {access(Space::Global, *rowAddress + offset, chunkBytes), shared,
             chunkBytes, chunkBytes});
      } else {
        uint32_t bytes = std::min<int64_t>(chunkBytes, tensorRowBytes - offset);
        pieces.push_back({shared,
                          access(Space::Global, *rowAddress + offset, bytes),
                          chunkBytes, bytes});
      }
    }
  }
  return pieces;
}

} // namespace croq::sim
