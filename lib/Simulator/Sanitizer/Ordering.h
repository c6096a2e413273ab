//===- Ordering.h - What happens before what --------------------*- C++ -*-===//
//
// Vector clocks for the threads of a cluster. Each warp counts time, and a
// thread knows up to which time the work of each other thread is done. Threads
// that have synchronised share one immutable clock, so a barrier costs about as
// much as one clock.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_SIMULATOR_SANITIZER_ORDERING_H
#define CROQ_LIB_SIMULATOR_SANITIZER_ORDERING_H

#include "../Support.h"

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

namespace croq::sim {

/// The kinds of a thread's work, each of which is waited for in its own way.
/// The first two use the generic proxy.
enum class Channel : uint8_t {
  Program,
  Copies,
  Wgmma,
  BulkReads,
  BulkWrites,
  BulkLoads ///< Its times are tickets, since loads complete in any order.
};

/// The `.sem` and `.scope` of an instruction.
struct Semantics {
  bool isStrong = false;
  bool acquires = false;
  bool releases = false;
  bool reachesGrid = true;
};

struct Clock {
  using Times = std::vector<uint32_t>; ///< Missing entries are 0.
  Times done;                          ///< By channel and thread.
  Times fenced; ///< The part of `done` that a proxy fence has followed.
  Times phases; ///< By mbarrier.
  /// What the clusters below this number have released is done.
  uint32_t earlierClusters = 0;
  /// What came before this many of the grid's barriers is done.
  uint32_t gridBarriers = 0;

  void join(const Clock &other);
};

using Snapshot = std::shared_ptr<const Clock>;

/// Collects what threads release.
struct Gathering {
  Clock clock;
  Snapshot lastJoined;
};

/// The history of one mbarrier.
struct Phases {
  uint32_t slot = 0;
  uint32_t count = 0;
  Gathering arrivals;
  Snapshot completed;
};

/// Work of one thread.
struct Event {
  uint32_t cluster;
  uint32_t thread;
  uint32_t time;
  Channel channel;
};

/// What the clusters of a launch know of each other.
struct GridOrdering {
  /// By cluster, all that it has released to the grid.
  std::unordered_map<uint32_t, Gathering> published;
  std::unordered_map<const void *, uint32_t> lastPublishers;

  /// The counter of the grid's barrier, in a cooperative launch.
  const void *barrier = nullptr;
  uint64_t blockCount = 0, arrivalCount = 0;
  /// By cluster, what it has brought to the barriers. Only the last two can
  /// matter, since no block is more than one barrier ahead of another.
  std::unordered_map<uint32_t, std::array<Gathering, 2>> arrivals;
};

/// Threads are numbered within their cluster, and one cluster runs at a time.
class Ordering {
public:
  Ordering(unsigned threadCount, GridOrdering &grid)
      : threads(threadCount), grid(grid) {}

  void startCluster(uint32_t number);
  uint32_t getCluster() const { return cluster; }
  uint32_t getTime(unsigned thread) const { return times[thread / warpSize]; }

  /// Whether `event` happens before what `thread` does next.
  bool isDone(const Event &event, unsigned thread) const;
  /// Whether a proxy fence lies between them too.
  bool isFenced(const Event &event, unsigned thread) const;
  /// Whether any thread has waited for asynchronous work.
  bool isAwaited(const Event &event) const;
  /// Whether work of that cluster can come to happen before another's.
  bool hasReleased(uint32_t number) const {
    return grid.barrier || grid.published.contains(number);
  }

  // Barriers
  void arrive(unsigned thread, Gathering &gathering,
              Semantics semantics = {.releases = true});
  static Snapshot finish(Gathering &gathering);
  void acquire(unsigned thread, const Snapshot &snapshot,
               Semantics semantics = {.acquires = true});
  void synchronizeLanes(unsigned firstThread, LaneMask lanes);

  // mbarriers
  Phases createPhases();
  static void completePhase(Phases &phases);
  /// The time of the copies that `thread` has issued, for `completeCopies`.
  uint32_t sealCopies(unsigned thread) { return tick(thread); }
  void completeCopies(unsigned thread, uint32_t time, Phases &phases);
  uint32_t createTicket();
  void completeLoad(uint32_t ticket, const Phases &phases);

  // Groups. The group of a bulk store is that of `BulkReads`.
  void commit(unsigned thread, Channel channel);
  void wait(unsigned thread, Channel channel, uint64_t pendingGroups);

  // Atomics and fences
  void observe(unsigned thread, const void *location, Semantics semantics);
  void publish(unsigned thread, const void *location, Semantics semantics);
  void fence(unsigned thread, Semantics semantics);
  void fenceProxy(unsigned thread);

private:
  static constexpr unsigned timedChannels = unsigned(Channel::BulkLoads);
  static constexpr unsigned genericChannels = unsigned(Channel::Wgmma);

  /// What a thread knows. Its own times are apart, so that clocks stay shared.
  struct View {
    Snapshot clock;
    unsigned thread = 0;
    std::array<uint32_t, timedChannels> done{};
    std::array<uint32_t, genericChannels> fenced{};
  };

  struct Thread {
    View view;
    std::array<Clock::Times, timedChannels> commits;
    std::optional<View> atFence; ///< What a relaxed write releases.
    bool fenceReachesGrid = false;
    Snapshot observed; ///< What the next fence acquires.
  };

  struct Landing {
    uint32_t slot = 0;
    uint32_t phaseCount = UINT32_MAX;
  };

  /// The last result of a function, since the lanes of a warp ask the same.
  struct Memo {
    Snapshot first, second, result;
  };

  size_t getIndex(Channel channel, unsigned thread) const {
    return size_t(channel) * threads.size() + thread;
  }
  uint32_t tick(unsigned thread) { return times[thread / warpSize]++; }
  const View *release(unsigned thread, Semantics semantics);
  void add(const View &view, Gathering &gathering) const;
  Snapshot flatten(const View &view) const;
  Snapshot join(const Snapshot &first, const Snapshot &second);
  bool isAmong(const Event &event, const Gathering &released) const;
  bool isDoneElsewhere(const Event &event, const Clock &clock) const;

  uint32_t cluster = 0;
  std::vector<Thread> threads;
  Clock::Times times; ///< By warp.
  uint32_t slotCount = 0;
  std::vector<Landing> landings; ///< By ticket.
  std::unordered_map<const void *, View> locations;
  Memo lastJoin, lastFence;
  GridOrdering &grid;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_SANITIZER_ORDERING_H
