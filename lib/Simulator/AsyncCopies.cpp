//===- AsyncCopies.cpp - Copies in flight ---------------------------------===//

#include "AsyncCopies.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace croq::sim {

/// The first group that may still be pending after a wait.
static uint64_t getFirstPending(uint64_t openGroup, uint64_t pendingGroups) {
  return openGroup - std::min(openGroup, pendingGroups);
}

void AsyncCopies::reset() {
  signals.clear();
  if (nextSerial == 0)
    return;
  nextSerial = 0;
  for (Thread &thread : threads) {
    thread.copies.clear();
    thread.stores.clear();
    thread.storesKnownRead = 0;
  }
}

void AsyncCopies::poison(const Piece &piece) {
  std::memset(piece.to, poisonByte, piece.bytes);
}

void AsyncCopies::complete(Piece &piece) {
  if (piece.bytes == 0)
    return;
  if (piece.sourceBytes != 0)
    std::memmove(piece.to, piece.from, piece.sourceBytes);
  if (piece.sourceBytes != piece.bytes)
    std::memset(piece.to + piece.sourceBytes, 0,
                piece.bytes - piece.sourceBytes);
  piece.bytes = 0;
  memory.noteChange();
}

void AsyncCopies::startCopy(unsigned thread, Piece piece) {
  poison(piece);
  threads[thread].copies.push_back(
      {piece, threads[thread].copyGroup, nextSerial++});
}

void AsyncCopies::completeCopies(Thread &thread, uint64_t Copy::*key,
                                 uint64_t end) {
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() && (*copy).*key < end; ++copy)
    complete(copy->piece);
  thread.copies.erase(thread.copies.begin(), copy);
}

void AsyncCopies::waitForCopies(unsigned thread, uint64_t pendingGroups) {
  completeCopies(threads[thread], &Copy::group,
                 getFirstPending(threads[thread].copyGroup, pendingGroups));
}

void AsyncCopies::arriveAfterCopies(unsigned thread, uint32_t barrier,
                                    Actor actor) {
  barriers.use(actor, barrier);
  uint32_t time =
      sanitizer ? sanitizer->getOrdering().sealCopies(actor.thread) : 0;
  signals.push_back({barrier, actor, time, {}, thread, nextSerial});
}

void AsyncCopies::startLoad(std::vector<Piece> pieces, uint32_t barrier,
                            Actor actor) {
  uint32_t ticket = sanitizer ? sanitizer->startBulkLoad(actor, pieces) : 0;
  for (const Piece &piece : pieces)
    poison(piece);
  barriers.use(actor, barrier, Channel::BulkLoads);
  if (!pieces.empty())
    signals.push_back({barrier, actor, ticket, std::move(pieces)});
}

void AsyncCopies::completeSignal(size_t index) {
  Signal signal = std::move(signals[index]);
  signals.erase(signals.begin() + index);
  try {
    Phases &history = barriers.get(signal.barrier).history;
    if (signal.pieces.empty()) {
      if (sanitizer)
        sanitizer->getOrdering().completeCopies(signal.actor.thread,
                                                signal.time, history);
      completeCopies(threads[signal.thread], &Copy::serial, signal.serial);
      return barriers.arrive(signal.barrier, 1);
    }
    if (sanitizer)
      sanitizer->getOrdering().completeLoad(signal.time, history);
    int64_t bytes = 0;
    for (Piece &piece : signal.pieces) {
      bytes += piece.bytes;
      complete(piece);
    }
    barriers.addPendingBytes(signal.barrier, -bytes);
  } catch (Fault &error) {
    error.instruction = signal.actor.instruction;
    throw;
  }
}

bool AsyncCopies::completeNextFor(uint32_t barrier) {
  // A load cannot end the phase while a thread has yet to arrive.
  bool onlyBytesLack = barriers.get(barrier).pendingArrivals == 0;
  auto next = std::ranges::find_if(signals, [&](const Signal &signal) {
    return signal.barrier == barrier &&
           (signal.pieces.empty() || onlyBytesLack);
  });
  if (next == signals.end())
    return false;
  completeSignal(next - signals.begin());
  return true;
}

void AsyncCopies::startStore(unsigned thread, std::vector<Piece> pieces,
                             std::optional<Atomic> reduction,
                             const Instruction &origin) {
  ++nextSerial;
  threads[thread].stores.push_back(
      {std::move(pieces), reduction, threads[thread].storeGroup, &origin, {}});
}

void AsyncCopies::read(Store &store) {
  if (!store.staged.empty())
    return;
  for (const Piece &piece : store.pieces)
    store.staged.insert(store.staged.end(), piece.from,
                        piece.from + piece.bytes);
}

static void reduce(const Atomic &atomic, const Piece &piece) {
  unsigned step = atomic.type.getBytes();
  for (uint32_t offset = 0; offset < piece.bytes; offset += step) {
    uint64_t operand = 0;
    std::memcpy(&operand, piece.from + offset, step);
    atomic.apply(piece.to + offset, operand);
  }
}

void AsyncCopies::complete(Store &store) {
  read(store);
  const uint8_t *from = store.staged.data();
  for (Piece &piece : store.pieces) {
    piece.from = std::exchange(from, from + piece.bytes);
    if (store.reduction)
      reduce(*store.reduction, piece);
    else
      complete(piece);
    memory.noteChange();
  }
  store.pieces.clear();
}

void AsyncCopies::waitForStores(unsigned index, uint64_t pendingGroups,
                                bool onlyReads) {
  Thread &thread = threads[index];
  uint64_t end = getFirstPending(thread.storeGroup, pendingGroups);
  while (thread.storesKnownRead < thread.stores.size() &&
         thread.stores[thread.storesKnownRead].group < end)
    read(thread.stores[thread.storesKnownRead++]);
  if (onlyReads)
    return;
  auto store = thread.stores.begin();
  for (; store != thread.stores.end() && store->group < end; ++store)
    complete(*store);
  thread.storesKnownRead -= store - thread.stores.begin();
  thread.stores.erase(thread.stores.begin(), store);
}

void AsyncCopies::completeAtRandom(unsigned warp, Random &random) {
  if (!signals.empty() && random() % 4 == 0)
    completeSignal(random() % signals.size());
  if (nextSerial == 0)
    return;
  size_t end = std::min<size_t>(threads.size(), (warp + 1) * warpSize);
  for (size_t index = warp * warpSize; index < end; ++index) {
    Thread &thread = threads[index];
    if (!thread.copies.empty() && random() % 4 == 0)
      complete(thread.copies[random() % thread.copies.size()].piece);
    if (!thread.stores.empty() && random() % 4 == 0)
      complete(thread.stores[random() % thread.stores.size()]);
  }
}

bool AsyncCopies::completeAll() {
  uint64_t before = memory.getChangeCount();
  while (!signals.empty())
    completeSignal(0);
  for (Thread &thread : threads) {
    completeCopies(thread, &Copy::serial, nextSerial);
    for (Store &store : thread.stores)
      complete(store);
  }
  return memory.getChangeCount() != before;
}

void AsyncCopies::finishBlock() {
  for (const Signal &signal : signals)
    if (!signal.pieces.empty())
      throw Fault{"the block exits while this bulk load may still be writing "
                  "shared memory",
                  signal.actor.instruction};
  if (nextSerial == 0)
    return;
  for (Thread &thread : threads) {
    if (thread.storesKnownRead < thread.stores.size())
      throw Fault{"the block exits while this bulk store may still be reading "
                  "shared memory",
                  thread.stores[thread.storesKnownRead].origin};
    for (Store &store : thread.stores)
      complete(store);
  }
}

} // namespace croq::sim
