//===- Barrier.cpp - Named barriers and mbarriers -------------------------===//

#include "../Block.h"
#include "Lanewise.h"

namespace croq::sim {
namespace {

using Arrival = NamedBarriers::Arrival;

Action decodeWarpBarrier(Decoder &d) {
  d.expect("sync");
  return [members = d.source(d[0], b32)](Warp &warp, LaneMask lanes) {
    warp.synchronize(lanes, members);
  };
}

Arrival takeArrival(Decoder &d) {
  Arrival arrival;
  std::string_view kind = d.expectAny({"sync", "arrive", "red"});
  if (kind != "red") {
    arrival.kind = kind == "sync" ? Arrival::Sync : Arrival::Arrive;
  } else if (d.accept("popc")) {
    d.expect("u32");
    arrival.kind = Arrival::Count;
    arrival.count = d.destination(d[0], b32);
  } else {
    d.expect("pred");
    arrival.kind =
        d.expectAny({"and", "or"}) == "and" ? Arrival::All : Arrival::Any;
    arrival.verdict = d.predicateDestination(d[0]);
  }
  return arrival;
}

Action decodeBarrier(Decoder &d) {
  if (d.accept("warp"))
    return decodeWarpBarrier(d);
  if (d.accept("cluster"))
    return decodeClusterBarrier(d);
  d.accept("cta");
  bool isAligned = d.accept("aligned") || d.getName() == "bar";
  Arrival form = takeArrival(d);
  bool reduces = form.kind > Arrival::Sync;
  Operand id = d.source(d[reduces], b32);
  bool hasCount =
      form.kind == Arrival::Arrive || d.getOperandCount() > (reduces ? 3 : 1);
  Operand count = hasCount ? d.source(d[reduces + 1], b32) : d.constant(0);
  Predicate vote = reduces ? d.predicate(d[2 + hasCount]) : Predicate();
  return [=](Warp &warp, LaneMask lanes) {
    if (isAligned && !warp.gather(lanes))
      return;
    Arrival arrival = form;
    arrival.threadCount = warp.read(count)[firstLane(lanes)];
    arrival.votes = warp.read(vote);
    if (hasCount &&
        (arrival.threadCount == 0 || arrival.threadCount % warpSize))
      fault("a barrier's thread count must be a positive multiple of 32, not ",
            arrival.threadCount);
    warp.getBlock().getBarriers().arrive(warp.read(id)[firstLane(lanes)], warp,
                                         lanes, arrival);
  };
}

//===----------------------------------------------------------------------===//
// mbarrier
//===----------------------------------------------------------------------===//

/// Calls `fn(warp, lane, barriers, address)` for each thread.
template <typename Fn>
Action forEachMBarrier(Address address, Fn fn) {
  return [=](Warp &warp, LaneMask lanes) {
    warp.forEachThread(lanes, [&](unsigned lane) {
      auto [block, barrier] = warp.locateShared(address, lane);
      fn(warp, lane, block.getMBarriers(), barrier);
    });
  };
}

/// The token of an arrival holds the phase and, above it, the pending count.
Action decodeArrive(Decoder &d, Space space, bool drops) {
  Semantics semantics = d.takeSemantics("release");
  bool expectsBytes = d.accept("expect_tx");
  bool mustNotComplete = d.accept("noComplete");
  if (expectsBytes || (d.getOperandCount() > 2 && !mustNotComplete))
    d.requireArch(90);
  Operand token = d.destination(d[0], b64);
  Address address = d.address(d[1], space);
  // Another block's mbarrier gives no token.
  address.reachesCluster &= d[0].name == "_";
  Operand amount = expectsBytes || d.getOperandCount() > 2 ? d.source(d[2], b32)
                                                           : d.constant(1);
  return forEachMBarrier(address, [=](Warp &warp, unsigned lane,
                                      MBarriers &barriers, uint32_t barrier) {
    auto count = uint32_t(warp.read(amount)[lane]);
    MBarrier &state = barriers.use(warp.getActor(lane), barrier);
    uint32_t phase = state.phase;
    warp.write(token)[lane] = phase | state.pendingArrivals << 32;
    warp.order(laneBit(lane), [&](Ordering &ordering, unsigned thread) {
      ordering.arrive(thread, state.history.arrivals, semantics);
    });
    if (expectsBytes)
      barriers.addPendingBytes(barrier, std::exchange(count, 1));
    if (drops)
      barriers.drop(barrier, count);
    barriers.arrive(barrier, count);
    if (mustNotComplete && state.phase != phase)
      fault("the arrival completes the phase");
  });
}

/// `try_wait` may return at once, so it is `test_wait` here.
Action decodeTest(Decoder &d, Space space, bool isTry) {
  if (isTry)
    d.requireArch(90);
  Semantics semantics = d.takeSemantics("acquire");
  bool byParity = d.accept("parity");
  Predicate result = d.predicateDestination(d[0]);
  Address address = d.address(d[1], space);
  address.reachesCluster = false;
  Operand phase = d.source(d[2], byParity ? b32 : b64);
  if (isTry && d.getOperandCount() > 3)
    d.source(d[3], b32);
  return forEachMBarrier(address, [=](Warp &warp, unsigned lane,
                                      MBarriers &barriers, uint32_t barrier) {
    const MBarrier &state = barriers.use(warp.getActor(lane), barrier);
    auto awaited = uint32_t(warp.read(phase)[lane]);
    // A token says no more than a parity on the hardware.
    auto isComplete = [&] { return ((state.phase ^ awaited) & 1) != 0; };
    if (!byParity && state.phase - awaited > 1)
      fault("the token is of phase ", awaited, ", which is too old for ",
            barriers.describe(barrier));
    while (!isComplete() &&
           warp.getBlock().getCopies().completeNextFor(barrier))
      ;
    warp.write(result, laneBit(lane), isComplete() ? allLanes : 0);
    if (!isComplete())
      return warp.yieldAfterPoll(lane, barrier);
    warp.order(laneBit(lane), [&](Ordering &ordering, unsigned thread) {
      ordering.acquire(thread, state.history.completed, semantics);
    });
  });
}

Action decodeMBarrier(Decoder &d) {
  std::string_view op =
      d.expectAny({"init", "inval", "arrive", "arrive_drop", "test_wait",
                   "try_wait", "complete_tx", "pending_count", "expect_tx"});
  Space space = d.acceptSpace().value_or(Space::Generic);
  d.expect("b64");
  if (op.starts_with("arrive"))
    return decodeArrive(d, space, op == "arrive_drop");
  if (op.ends_with("wait"))
    return decodeTest(d, space, op == "try_wait");
  if (op == "pending_count")
    return decodeRaw(d, [](uint64_t token) { return token >> 32; }, b32, b64);
  if (op.ends_with("tx")) {
    d.requireArch(90);
    d.takeSemantics("relaxed");
  }
  Address address = d.address(d[0], space);
  address.reachesCluster &= op.ends_with("tx");
  Operand amount = op == "inval" ? d.constant(0) : d.source(d[1], b32);
  return forEachMBarrier(address, [=](Warp &warp, unsigned lane,
                                      MBarriers &barriers, uint32_t barrier) {
    int64_t count = uint32_t(warp.read(amount)[lane]);
    Actor actor = warp.getActor(lane);
    if (op == "init")
      return barriers.initialize(actor, barrier, count);
    if (op == "inval")
      return barriers.invalidate(actor, barrier);
    barriers.use(actor, barrier);
    barriers.addPendingBytes(barrier, op == "expect_tx" ? count : -count);
  });
}

} // namespace

void addBarrierInstructions(InstructionTable &table) {
  table.insert({{"bar", decodeBarrier},
                {"barrier", decodeBarrier},
                {"mbarrier", decodeMBarrier}});
}

} // namespace croq::sim
