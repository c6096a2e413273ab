//===- Sanitizer.h - Races, proxy fences and undefined bytes ----*- C++ -*-===//
//
// Asynchronous work is checked when it is issued, and stays unordered until it
// is waited for. No report therefore depends on when the work takes effect.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_SIMULATOR_SANITIZER_SANITIZER_H
#define CROQ_LIB_SIMULATOR_SANITIZER_SANITIZER_H

#include "../Launch.h"
#include "History.h"

#include <span>

namespace croq::sim {

struct Piece;

/// Takes the host's addresses, and ignores all but shared and global memory.
/// Throws DeviceError.
class Sanitizer {
public:
  Sanitizer(const Launch &launch, bool strict);
  /// For a cluster that runs beside others, which all share with `first`.
  Sanitizer(const Launch &launch, const Sanitizer &first);

  /// Whether it asks for the fences that other compilers leave out.
  bool isStrict() const { return strict; }
  Ordering &getOrdering() { return ordering; }

  /// `shared` is the shared memory of each block in turn.
  void startCluster(uint64_t number, const uint8_t *shared);
  /// A read that comes too early finds undefined bytes. The race says more, so
  /// such a read is reported only when the cluster ends or fails otherwise.
  void reportUndefinedRead() const;

  void load(Actor actor, const uint8_t *address, uint32_t bytes,
            Semantics semantics = {});
  /// These two follow the write.
  void store(Actor actor, const uint8_t *address, uint32_t bytes,
             Semantics semantics = {});
  void update(Actor actor, const uint8_t *address, uint32_t bytes,
              Semantics semantics, bool usesOldValue);

  /// An `init` with its count, or an `inval` with 0.
  void resetMBarrier(Actor actor, const uint8_t *address, uint64_t count);
  void useMBarrier(Actor actor, const uint8_t *address, Channel channel);

  void startCopy(Actor actor, const Piece &piece);
  /// Returns the ticket for Ordering::completeLoad.
  uint32_t startBulkLoad(Actor actor, std::span<const Piece> pieces);
  void startBulkStore(Actor actor, std::span<const Piece> pieces, bool reduces);
  /// A granule that the `wgmma` of the actor's warp reads.
  void startMatrixRead(Actor actor, const uint8_t *address);
  [[noreturn]] void reportUnfencedRegister(Actor actor,
                                           const Instruction &earlier) const;

private:
  /// An access to one granule.
  struct Visit {
    Actor actor;
    const uint8_t *address;
    Record record;
    History *history = nullptr; ///< Null for other memory.
    Granule *granule = nullptr;
    ByteMask *defined = nullptr;
    const char *verb = "";

    unsigned getOffset() const { return uint64_t(address) % granuleBytes; }
  };

  /// What outlasts a cluster.
  struct GridState {
    GridOrdering ordering;
    History history;
  };

  Sanitizer(const Launch &launch, bool strict,
            std::shared_ptr<GridState> state);

  Visit visit(Actor actor, const uint8_t *address, uint32_t bytes,
              Channel channel);
  void read(Visit &access);
  void write(Visit &access, const uint8_t *value);
  void modify(Visit &access);
  void remember(const Visit &access, RecordList &list);
  void move(Actor actor, const Piece &piece, Channel reads, Channel writes,
            std::optional<uint32_t> ticket = {}, bool reduces = false);

  std::optional<unsigned> findLane(const Record &record, const Visit &access,
                                   bool isDone) const;
  void checkOrder(const Visit &access, const Record &earlier, const char *verb);
  void checkWrites(const Visit &access);
  void checkProxy(const Visit &access, const Record &earlier);
  void checkDefined(const Visit &access, bool allowsPart);

  std::string describe(const Visit &access, ByteMask bytes) const;
  std::string describe(const Record &record, unsigned lane) const;
  [[noreturn]] void report(const Visit &access, const std::string &message);

  const Launch &launch;
  bool strict;
  std::shared_ptr<GridState> grid;
  Ordering ordering;
  History sharedHistory;
  History &globalHistory = grid->history;
  const uint8_t *shared = nullptr;
  uint64_t sharedBytes;
  const Allocation *recent = nullptr;
  std::string undefinedRead;
  uint32_t visitsBeforeReport = 0;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_SANITIZER_SANITIZER_H
