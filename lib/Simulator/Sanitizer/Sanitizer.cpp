//===- Sanitizer.cpp - Races, proxy fences and undefined bytes ------------===//

#include "Sanitizer.h"

#include "../AsyncCopies.h"

#include <algorithm>
#include <cstring>

namespace croq::sim {

Sanitizer::Sanitizer(const Launch &launch, bool strict,
                     std::shared_ptr<GridState> state)
    : launch(launch), strict(strict), grid(std::move(state)),
      ordering(launch.getClusterSize() * launch.getThreadStride(),
               grid->ordering),
      sharedBytes(launch.getClusterSize() * launch.getSharedStride()) {}

Sanitizer::Sanitizer(const Launch &launch, bool strict)
    : Sanitizer(launch, strict, std::make_shared<GridState>()) {
  if (!launch.gridWorkspace)
    return;
  grid->ordering.barrier =
      reinterpret_cast<const void *>(launch.gridWorkspace + sizeof(uint32_t));
  grid->ordering.blockCount = getVolume(launch.shape.grid);
}

Sanitizer::Sanitizer(const Launch &launch, const Sanitizer &first)
    : Sanitizer(launch, first.strict, first.grid) {}

void Sanitizer::startCluster(uint64_t number, const uint8_t *sharedMemory) {
  constexpr uint64_t maxFootprint = 512 << 20;
  shared = sharedMemory;
  ordering.startCluster(number);
  sharedHistory.clear();
  if (globalHistory.getFootprint() > maxFootprint)
    globalHistory.clear();
}

Sanitizer::Visit Sanitizer::visit(Actor actor, const uint8_t *address,
                                  uint32_t bytes, Channel channel) {
  if (visitsBeforeReport != 0 && --visitsBeforeReport == 0)
    reportUndefinedRead();
  Visit access{actor, address, {}};
  access.record = {.cluster = ordering.getCluster(),
                   .time = ordering.getTime(actor.thread),
                   .instruction =
                       uint32_t(actor.instruction - launch.kernel.code.data()),
                   .lanes = laneBit(actor.thread % warpSize),
                   .warp = uint16_t(actor.thread / warpSize),
                   .bytes = ByteMask(lowBits(bytes) << access.getOffset()),
                   .channel = channel};
  auto number = uint64_t(address);
  if (number - uint64_t(shared) < sharedBytes) {
    access.history = &sharedHistory;
    access.granule = &sharedHistory.getGranule(address);
    access.defined = &access.granule->defined;
    return access;
  }
  if (!recent || !recent->contains(number, bytes))
    recent = launch.memory.find(number, bytes);
  if (recent) {
    access.history = &globalHistory;
    access.granule = &globalHistory.getGranule(address);
    access.defined = &recent->getDefinedBytes(number);
  }
  return access;
}

//===----------------------------------------------------------------------===//
// Reports
//===----------------------------------------------------------------------===//

std::string Sanitizer::describe(const Visit &access, ByteMask bytes) const {
  const uint8_t *address =
      access.address - access.getOffset() + std::countr_zero(bytes);
  std::string text = concat("this ", access.verb, " of ");
  if (access.history == &globalHistory)
    return text + launch.memory.describe(uint64_t(address));
  text +=
      concat("shared offset ", (address - shared) % launch.getSharedStride());
  unsigned rank = (address - shared) / launch.getSharedStride();
  if (rank != access.actor.thread / launch.getThreadStride())
    text += " of " + launch.describeBlock(ordering.getCluster(), rank);
  return text;
}

std::string Sanitizer::describe(const Record &record, unsigned lane) const {
  return launch.describe(
      record.cluster,
      {record.getEvent(lane).thread, &launch.kernel.code[record.instruction]});
}

void Sanitizer::report(const Visit &access, const std::string &message) {
  undefinedRead.clear();
  launch.fail(concat(launch.describe(ordering.getCluster(), access.actor), ": ",
                     message));
}

void Sanitizer::reportUnfencedRegister(Actor actor,
                                       const Instruction &earlier) const {
  launch.fail(concat(
      launch.describe(ordering.getCluster(), actor),
      ": no wgmma.fence orders this after the use of its registers by\n  ",
      launch.describe(ordering.getCluster(), {actor.thread, &earlier})));
}

void Sanitizer::reportUndefinedRead() const {
  if (!undefinedRead.empty())
    launch.fail(undefinedRead);
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

std::optional<unsigned> Sanitizer::findLane(const Record &record,
                                            const Visit &access,
                                            bool isDone) const {
  for (LaneMask lanes = record.lanes; lanes != 0; lanes &= lanes - 1)
    if (ordering.isDone(record.getEvent(firstLane(lanes)),
                        access.actor.thread) == isDone)
      return firstLane(lanes);
  return std::nullopt;
}

void Sanitizer::checkOrder(const Visit &access, const Record &earlier,
                           const char *verb) {
  constexpr const char *waits[] = {"",
                                   "cp.async.wait_group or mbarrier",
                                   "wgmma.wait_group",
                                   "cp.async.bulk.wait_group",
                                   "cp.async.bulk.wait_group without .read",
                                   "wait on its mbarrier"};
  // Any lane's wait covers the wgmma of its warp.
  if (earlier.channel == Channel::Wgmma && findLane(earlier, access, true))
    return;
  std::optional<unsigned> lane = findLane(earlier, access, false);
  if (!lane)
    return;
  std::string message = concat(
      "race: ", describe(access, access.record.bytes & earlier.bytes),
      " is not ordered after the ", verb, " by\n  ", describe(earlier, *lane));
  if (!ordering.isAwaited(earlier.getEvent(*lane)))
    message +=
        concat(", which no ", waits[unsigned(earlier.channel)], " has covered");
  report(access, message);
}

void Sanitizer::checkProxy(const Visit &access, const Record &earlier) {
  if (!earlier.needsProxyFence || access.record.channel <= Channel::Copies)
    return;
  forEachLane(earlier.lanes, [&](unsigned lane) {
    Event event = earlier.getEvent(lane);
    if (!ordering.isFenced(event, access.actor.thread) &&
        ordering.isDone(event, access.actor.thread))
      report(access,
             concat("missing proxy fence: no fence.proxy.async orders ",
                    describe(access, access.record.bytes & earlier.bytes),
                    " after the write by\n  ", describe(earlier, lane)));
  });
}

/// Of several stores of one value, it is enough to follow one.
void Sanitizer::checkWrites(const Visit &access) {
  const History &history = *access.history;
  RecordList writes = access.granule->writes;
  ByteMask unordered = 0;
  history.forEach(writes, access.record.bytes, [&](const Record &earlier) {
    if (earlier.channel != Channel::Program)
      checkOrder(access, earlier, "write");
    else if (findLane(earlier, access, false))
      unordered |= earlier.bytes & access.record.bytes;
    checkProxy(access, earlier);
  });
  if (unordered == 0)
    return;
  history.forEach(writes, unordered, [&](const Record &earlier) {
    if (findLane(earlier, access, true))
      unordered &= ~earlier.bytes;
  });
  history.forEach(writes, unordered, [&](const Record &earlier) {
    checkOrder(access, earlier, "write");
  });
}

void Sanitizer::checkDefined(const Visit &access, bool allowsPart) {
  // Running on with poison need not end.
  constexpr uint32_t patience = 1 << 24;
  ByteMask missing = access.record.bytes & ~*access.defined;
  if (missing == 0 || (allowsPart && missing != access.record.bytes) ||
      !undefinedRead.empty())
    return;
  undefinedRead = concat(launch.describe(ordering.getCluster(), access.actor),
                         ": uninitialised memory: ", describe(access, missing),
                         " finds no defined value");
  visitsBeforeReport = patience;
  const Record *copy = nullptr;
  access.history->forEach(access.granule->writes,
                          1 << std::countr_zero(missing),
                          [&](const Record &record) { copy = &record; });
  if (copy && copy->channel != Channel::Program)
    undefinedRead += "; uninitialised bytes were copied there by\n  " +
                     describe(*copy, firstLane(copy->lanes));
}

//===----------------------------------------------------------------------===//
// Accesses to a granule
//===----------------------------------------------------------------------===//

/// What would race with this access races with a like one of an earlier cluster
/// too, so operands that every block reads are recorded once.
void Sanitizer::remember(const Visit &access, RecordList &list) {
  const Record &record = access.record;
  const Record &newest = access.history->getNewest(list);
  if (newest.cluster == record.cluster || (record.bytes & ~newest.bytes) ||
      newest.isStrong != record.isStrong ||
      ordering.hasReleased(newest.cluster))
    access.history->add(list, record);
}

void Sanitizer::read(Visit &access) {
  access.verb = "read";
  checkWrites(access);
  if (!access.record.isStrong)
    access.history->forEach(access.granule->updates, access.record.bytes,
                            [&](const Record &earlier) {
                              checkOrder(access, earlier, "atomic write");
                              checkProxy(access, earlier);
                            });
  remember(access, access.granule->reads);
}

void Sanitizer::modify(Visit &access) {
  access.verb = "atomic write";
  access.record.isStrong = true;
  access.record.needsProxyFence = access.record.channel == Channel::Program;
  checkWrites(access);
  access.history->forEach(access.granule->reads, access.record.bytes,
                          [&](const Record &earlier) {
                            if (!earlier.isStrong)
                              checkOrder(access, earlier, "read");
                          });
  remember(access, access.granule->updates);
}

void Sanitizer::write(Visit &access, const uint8_t *value) {
  access.verb = "write";
  History &history = *access.history;
  Granule &granule = *access.granule;
  ByteMask bytes = access.record.bytes, changed = 0, repeated = 0;
  forEachLane(bytes, [&](unsigned byte) {
    changed |= (granule.written[byte] != *value) << byte;
    granule.written[byte] = *value++;
  });
  history.forEach(granule.writes, bytes, [&](const Record &earlier) {
    if (earlier.bytes & changed)
      checkOrder(access, earlier, "write");
    else if (findLane(earlier, access, false))
      repeated |= earlier.bytes;
    checkProxy(access, earlier);
  });
  history.forEach(granule.updates, bytes, [&](const Record &earlier) {
    checkOrder(access, earlier, "atomic write");
    checkProxy(access, earlier);
  });
  // A store that repeats another disturbs no reader of that one.
  ByteMask fresh = bytes & ~repeated;
  history.forEach(
      granule.reads, access.record.channel == Channel::Program ? fresh : bytes,
      [&](const Record &earlier) { checkOrder(access, earlier, "read"); });
  for (RecordList *list : {&granule.writes, &granule.reads, &granule.updates})
    history.erase(*list, fresh);
  history.add(granule.writes, access.record);
}

//===----------------------------------------------------------------------===//
// Instructions
//===----------------------------------------------------------------------===//

void Sanitizer::load(Actor actor, const uint8_t *address, uint32_t bytes,
                     Semantics semantics) {
  Visit access = visit(actor, address, bytes, Channel::Program);
  if (!access.history)
    return;
  access.record.isStrong = semantics.isStrong;
  read(access);
  checkDefined(access, access.history == &globalHistory);
  if (semantics.isStrong)
    ordering.observe(actor.thread, address, semantics);
}

void Sanitizer::store(Actor actor, const uint8_t *address, uint32_t bytes,
                      Semantics semantics) {
  Visit access = visit(actor, address, bytes, Channel::Program);
  if (!access.history)
    return;
  access.record.needsProxyFence = true;
  *access.defined |= access.record.bytes;
  if (!semantics.isStrong)
    return write(access, address);
  modify(access);
  ordering.publish(actor.thread, address, semantics);
}

void Sanitizer::update(Actor actor, const uint8_t *address, uint32_t bytes,
                       Semantics semantics, bool usesOldValue) {
  Visit access = visit(actor, address, bytes, Channel::Program);
  if (!access.history)
    return;
  ordering.observe(actor.thread, address, semantics);
  modify(access);
  if (usesOldValue)
    checkDefined(access, false);
  *access.defined |= access.record.bytes;
  ordering.publish(actor.thread, address, semantics);
}

void Sanitizer::resetMBarrier(Actor actor, const uint8_t *address,
                              uint64_t count) {
  Visit access = visit(actor, address, sizeof(count), Channel::Program);
  access.record.needsProxyFence = strict && count != 0;
  write(access, reinterpret_cast<const uint8_t *>(&count));
  *access.defined &= ~access.record.bytes;
}

void Sanitizer::useMBarrier(Actor actor, const uint8_t *address,
                            Channel channel) {
  Visit access = visit(actor, address, sizeof(uint64_t), channel);
  access.record.isStrong = true;
  access.verb = "use";
  checkWrites(access);
  access.record.channel = Channel::Program;
  remember(access, access.granule->reads);
}

/// Undefined bytes stay undefined where they land.
void Sanitizer::move(Actor actor, const Piece &piece, Channel reads,
                     Channel writes, std::optional<uint32_t> ticket,
                     bool reduces) {
  for (uint32_t offset = 0; offset < piece.bytes; offset += granuleBytes) {
    std::array<uint8_t, granuleBytes> value{};
    ByteMask undefined = 0;
    if (offset < piece.sourceBytes) {
      uint32_t bytes = std::min(granuleBytes, piece.sourceBytes - offset);
      Visit source = visit(actor, piece.from + offset, bytes, reads);
      source.record.time = ticket.value_or(source.record.time);
      read(source);
      std::memcpy(value.data(), source.address, bytes);
      undefined =
          (source.record.bytes & ~*source.defined) >> source.getOffset();
    }
    Visit target = visit(actor, piece.to + offset,
                         std::min(granuleBytes, piece.bytes), writes);
    target.record.time = ticket.value_or(target.record.time);
    target.record.needsProxyFence = strict && writes == Channel::Copies;
    if (reduces) {
      modify(target);
    } else {
      write(target, value.data());
      *target.defined |= target.record.bytes;
    }
    *target.defined &= ~(undefined << target.getOffset());
  }
}

void Sanitizer::startCopy(Actor actor, const Piece &piece) {
  move(actor, piece, Channel::Copies, Channel::Copies);
}

uint32_t Sanitizer::startBulkLoad(Actor actor, std::span<const Piece> pieces) {
  uint32_t ticket = ordering.createTicket();
  for (const Piece &piece : pieces)
    move(actor, piece, Channel::BulkLoads, Channel::BulkLoads, ticket);
  return ticket;
}

void Sanitizer::startBulkStore(Actor actor, std::span<const Piece> pieces,
                               bool reduces) {
  for (const Piece &piece : pieces)
    move(actor, piece, Channel::BulkReads, Channel::BulkWrites, {}, reduces);
}

void Sanitizer::startMatrixRead(Actor actor, const uint8_t *address) {
  Visit access = visit(actor, address, granuleBytes, Channel::Wgmma);
  access.record.lanes = allLanes;
  read(access);
  checkDefined(access, false);
}

} // namespace croq::sim
