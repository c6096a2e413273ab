//===- History.h - The accesses that a new one may race with ----*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_SANITIZER_HISTORY_H
#define CROQ_LIB_SIMULATOR_SANITIZER_HISTORY_H

#include "Ordering.h"

#include <tuple>

namespace croq::sim {

/// Memory is tracked in aligned granules, with a bit for each byte.
constexpr unsigned granuleBytes = 16;
using ByteMask = uint16_t;

/// An access to the same bytes by some lanes of a warp.
struct Record {
  uint32_t cluster = 0;
  uint32_t time = 0;
  uint32_t instruction = 0; ///< A position in the code.
  LaneMask lanes = 0;
  uint32_t next = 0;
  uint16_t warp = 0;
  ByteMask bytes = 0;
  Channel channel = Channel::Program;
  bool isStrong = false;
  bool needsProxyFence = false;

  Event getEvent(unsigned lane) const {
    return {cluster, warp * warpSize + lane, time, channel};
  }
};

/// Newest first.
struct RecordList {
  uint32_t head = 0;
  uint32_t additionsLeft = 0; ///< Until it is next compacted.
};

struct Granule {
  /// The last plain write of each byte, and those that raced to the same value.
  RecordList writes;
  /// Since that write. Updates are atomics and strong writes.
  RecordList reads, updates;
  std::array<uint8_t, granuleBytes> written{};
  ByteMask defined = 0; ///< Of shared memory.
};

/// Shadow memory, by host address. It is committed as it is touched.
class History {
public:
  History() { clear(); }

  void clear();
  uint64_t getFootprint() const {
    return pages.size() * sizeof(Page) + records.size() * sizeof(Record);
  }

  Granule &getGranule(const uint8_t *address) {
    uint64_t granule = uint64_t(address) / granuleBytes;
    uint64_t number = granule / pageGranules;
    auto &[cached, page] = recentPages[number % recentPages.size()];
    if (cached != number) {
      cached = number;
      page = &pages[number];
    }
    return (*page)[granule % pageGranules];
  }

  /// Calls `fn(record)` for those that touch any of `bytes`.
  template <typename Fn>
  void forEach(RecordList list, ByteMask bytes, Fn fn) const {
    for (uint32_t index = list.head; index != 0; index = records[index].next)
      if (records[index].bytes & bytes)
        fn(records[index]);
  }
  /// It has no bytes if the list is empty.
  const Record &getNewest(RecordList list) const { return records[list.head]; }

  void add(RecordList &list, const Record &record);
  void erase(RecordList &list, ByteMask bytes);

private:
  static constexpr unsigned pageGranules = 64;
  using Page = std::array<Granule, pageGranules>;

  void compact(RecordList &list, uint32_t cluster);

  std::unordered_map<uint64_t, Page> pages;
  std::array<std::pair<uint64_t, Page *>, 1021> recentPages;
  std::vector<Record> records; ///< Record 0 ends each list.
  uint32_t firstFree = 0;
  std::vector<std::tuple<uint64_t, size_t, Record *>> sorted;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_SANITIZER_HISTORY_H
