//===- TensorMaps.cpp - Describing spans to TMA ---------------------------===//

#include "TensorMaps.h"

#include "Error.h"

#include <tuple>

namespace croq::runtime {
namespace {

constexpr size_t maxCachedMaps = 4096;
constexpr int32_t maxRank = 5;
constexpr int64_t alignment = 16;
constexpr int64_t maxBoxExtent = 256;
/// The driver takes 2^32, but a copy's coordinates are signed 32-bit integers.
constexpr int64_t maxExtent = int64_t{1} << 31;
constexpr int64_t strideLimit = int64_t{1} << 40;

template <typename... Parts>
[[noreturn]] void refuse(const char *name, Parts... rule) {
  fail<ArgumentError>("TMA cannot take '", name, "': ", rule...);
}

void checkBox(const char *name, const CroqSpan &span, const int64_t *box,
              int32_t swizzleBytes) {
  if (span.rank < 1 || span.rank > maxRank)
    refuse(name, "the rank must be 1 to ", maxRank, ", but is ", span.rank);
  for (int dim = 0; dim < span.rank; ++dim)
    if (box[dim] < 1 || box[dim] > maxBoxExtent)
      refuse(name, "dimension ", dim, " of the box must be 1 to ", maxBoxExtent,
             ", but is ", box[dim]);
  int64_t rowBytes = box[span.rank - 1] * getElementBytes(span);
  if (rowBytes % alignment)
    refuse(name, "a row of the box must be a multiple of ", alignment,
           " bytes, but is ", rowBytes);
  if (swizzleBytes == 0)
    return;
  if (swizzleBytes != 32 && swizzleBytes != 64 && swizzleBytes != 128)
    refuse(name, "the swizzle must be 32, 64 or 128 bytes, but is ",
           swizzleBytes);
  if (rowBytes > swizzleBytes)
    refuse(name, "a row of the box must fit the ", swizzleBytes,
           "-byte swizzle, but is ", rowBytes, " bytes");
}

void checkRows(const char *name, const CroqSpan &span) {
  if (uint64_t offset = getAddress(span.data) % alignment)
    refuse(name, "its address must be aligned to ", alignment,
           " bytes, but is ", offset, " past that");
  int inner = span.rank - 1;
  if (span.shape[inner] != 1 && span.strides[inner] != 1)
    refuse(name, "the stride of its last dimension must be 1, but is ",
           span.strides[inner]);
}

int64_t getStrideBytes(const char *name, const CroqSpan &span, int dim) {
  int64_t bytes = span.strides[dim] * getElementBytes(span);
  if (bytes <= 0 || bytes % alignment || bytes >= strideLimit)
    refuse(name, "the stride of dimension ", dim,
           " must be a positive multiple of ", alignment,
           " bytes below 2^40, but is ", bytes, " bytes");
  return bytes;
}

/// For a dimension of extent 1: a legal stride that holds the dimension inside.
int64_t chooseStrideBytes(int64_t innerStrideBytes, int64_t innerExtent) {
  if (innerExtent >= (strideLimit - alignment) / innerStrideBytes)
    return strideLimit - alignment;
  return (innerStrideBytes * innerExtent + alignment - 1) & -alignment;
}

TensorMapDescription describe(const char *name, const CroqSpan &span,
                              const int64_t *box, int32_t swizzleBytes) {
  TensorMapDescription description = {};
  description.type = static_cast<CroqType>(span.type);
  description.address = getAddress(span.data);
  description.rank = span.rank;
  description.swizzleBytes = swizzleBytes;
  int64_t strideBytes = getElementBytes(span);
  for (int i = 0; i < span.rank; ++i) {
    int dim = span.rank - 1 - i;
    if (span.shape[dim] > maxExtent)
      refuse(name, "dimension ", dim, " must be at most 2^31, but is ",
             span.shape[dim]);
    description.extents[i] = span.shape[dim];
    description.box[i] = box[dim];
    if (i == 0)
      continue;
    strideBytes = span.shape[dim] == 1
                      ? chooseStrideBytes(strideBytes, span.shape[dim + 1])
                      : getStrideBytes(name, span, dim);
    description.strideBytes[i - 1] = strideBytes;
  }
  return description;
}

} // namespace

/// A tensor map cannot be empty, so a single row stands in: one of zeros for
/// loads, and another that nothing reads for stores.
CroqSpan TensorMapEncoder::getStandIn(CroqSpan empty, bool forStore) {
  constexpr std::array<char, 256> zeros = {};
  if (!standIns) {
    auto *memory = static_cast<char *>(queue.allocate(zeros.size()));
    queue.copyToDevice(memory, zeros.data(), zeros.size());
    standIns = memory;
  }
  empty.data = standIns + (forStore ? zeros.size() / 2 : 0);
  std::fill_n(empty.shape, empty.rank, 1);
  empty.shape[empty.rank - 1] = alignment / getElementBytes(empty);
  setDenseStrides(empty);
  return empty;
}

size_t TensorMapEncoder::Hash::operator()(
    const TensorMapDescription &description) const noexcept {
  size_t hash = description.address;
  for (uint32_t dim = 0; dim < description.rank; ++dim)
    hash = (hash * 31 + description.extents[dim]) * 31 + description.box[dim];
  return hash;
}

bool TensorMapEncoder::Equal::operator()(const TensorMapDescription &a,
                                         const TensorMapDescription &b) const {
  auto fields = [](const TensorMapDescription &d) {
    return std::tie(d.address, d.type, d.rank, d.swizzleBytes, d.extents,
                    d.strideBytes, d.box);
  };
  return fields(a) == fields(b);
}

void TensorMapEncoder::encodeOnce(const TensorMapDescription &description,
                                  CroqTensorMap &map) {
  if (auto found = cache.find(description); found != cache.end()) {
    map = found->second;
    return;
  }
  queue.device->encodeTensorMap(description, map);
  if (cache.size() == maxCachedMaps)
    cache.clear();
  cache.emplace(description, map);
}

TensorMapEncoder::~TensorMapEncoder() { queue.free(standIns); }

void TensorMapEncoder::encode(const char *name, const CroqSpan &span,
                              const int64_t *box, int32_t swizzleBytes,
                              bool forStore, CroqTensorMap &map) {
  checkBox(name, span, box, swizzleBytes);
  if (isEmpty(span)) {
    encode(name, getStandIn(span, forStore), box, swizzleBytes, forStore, map);
    return;
  }
  checkRows(name, span);
  encodeOnce(describe(name, span, box, swizzleBytes), map);
}

} // namespace croq::runtime
