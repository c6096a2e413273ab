//===- History.cpp - The accesses that a new one may race with ------------===//

#include "History.h"

#include <algorithm>
#include <utility>

namespace croq::sim {

constexpr uint32_t additionsToEmptyList = 32;

void History::clear() {
  if (!pages.empty() || records.empty())
    recentPages.fill({});
  pages.clear();
  records.assign(1, {});
  firstFree = 0;
}

void History::add(RecordList &list, const Record &record) {
  Record &newest = records[list.head];
  if (newest.bytes == record.bytes && newest.time == record.time &&
      newest.instruction == record.instruction && newest.warp == record.warp &&
      newest.cluster == record.cluster) {
    newest.lanes |= record.lanes;
    return;
  }
  if (list.head == 0)
    list.additionsLeft = additionsToEmptyList;
  if (firstFree == 0) {
    firstFree = records.size();
    records.emplace_back();
  }
  uint32_t index = std::exchange(firstFree, records[firstFree].next);
  records[index] = record;
  records[index].next = std::exchange(list.head, index);
  if (--list.additionsLeft == 0)
    compact(list, record.cluster);
}

void History::erase(RecordList &list, ByteMask bytes) {
  for (uint32_t *link = &list.head; *link != 0;) {
    Record &record = records[*link];
    record.bytes &= ~bytes;
    if (record.bytes != 0)
      link = &record.next;
    else
      record.next = std::exchange(firstFree, std::exchange(*link, record.next));
  }
}

/// Keeps the newest of a thread's like accesses, and of those of all earlier
/// clusters. What races with the others races with it, unless it was released.
void History::compact(RecordList &list, uint32_t cluster) {
  sorted.clear();
  for (uint32_t index = list.head; index != 0; index = records[index].next) {
    Record &record = records[index];
    uint64_t owner = record.cluster == cluster
                         ? (record.warp + 1) << 8 | unsigned(record.channel)
                         : 0;
    sorted.emplace_back(owner << 32 | record.bytes << 1 | record.isStrong,
                        sorted.size(), &record);
  }
  std::ranges::sort(sorted);
  list.additionsLeft = additionsToEmptyList;
  uint64_t lastKey = 0;
  LaneMask seen = 0;
  for (auto [key, age, record] : sorted) {
    if (std::exchange(lastKey, key) != key)
      seen = 0;
    if ((record->lanes & ~seen) == 0)
      record->bytes = 0;
    else
      ++list.additionsLeft;
    seen |= record->cluster == cluster ? record->lanes : allLanes;
  }
  erase(list, 0);
}

} // namespace croq::sim
