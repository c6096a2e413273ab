//===- Cluster.cpp - Addresses in other blocks, and the cluster's barrier -===//

#include "../Cluster.h"
#include "../Decoder.h"

namespace croq::sim {
namespace {

/// Takes the modifiers and the address of `mapa` or `getctarank`.
Address takeAddress(Decoder &d, Type &type) {
  d.requireArch(90);
  Space space = d.accept("shared::cluster") ? Space::Shared : Space::Generic;
  type = d.takeType();
  d.require(type.kind == Kind::Unsigned && type.getBits() >= 32);
  return {space, d.source(d[1], type), 0, true};
}

Action decodeMapAddress(Decoder &d) {
  Type type{};
  Address address = takeAddress(d, type);
  Operand result = d.destination(d[0], type), ranks = d.source(d[2], b32);
  return [=](Warp &warp, LaneMask lanes) {
    unsigned size = warp.getBlock().getLaunch().getClusterSize();
    warp.forEachThread(lanes, [&](unsigned lane) {
      auto rank = uint32_t(warp.read(ranks)[lane]);
      if (rank >= size)
        fault("rank ", rank, " is outside the cluster of ", size, " blocks");
      warp.write(result)[lane] =
          (address.space == Space::Generic ? getWindow(Space::Shared) : 0) +
          mapToRank(warp.resolveShared(address, lane), rank);
    });
  };
}

Action decodeGetRank(Decoder &d) {
  Type type{};
  Address address = takeAddress(d, type);
  Operand result = d.destination(d[0], b32);
  return [=](Warp &warp, LaneMask lanes) {
    warp.forEachThread(lanes, [&](unsigned lane) {
      warp.write(result)[lane] =
          getMappedRank(warp.resolveShared(address, lane))
              .value_or(warp.getBlock().getRank());
    });
  };
}

} // namespace

Action decodeClusterBarrier(Decoder &d) {
  d.requireArch(90);
  bool arrives = d.expectAny({"arrive", "wait"}) == "arrive";
  bool isAligned = d.accept("aligned");
  Semantics semantics = d.takeSemantics(arrives ? "release" : "acquire");
  d.require(arrives != semantics.acquires);
  return [=](Warp &warp, LaneMask lanes) {
    if (isAligned && !warp.gather(lanes))
      return;
    ClusterBarrier &barrier = warp.getBlock().getCluster().getBarrier();
    warp.forEachThread(lanes, [&](unsigned lane) {
      unsigned thread = warp.getActor(lane).thread;
      if (arrives)
        barrier.arrive(thread, semantics);
      else if (!barrier.wait(thread))
        warp.stall(laneBit(lane), "the rest of the cluster");
    });
  };
}

void addClusterInstructions(InstructionTable &table) {
  table.insert({{"mapa", decodeMapAddress}, {"getctarank", decodeGetRank}});
}

} // namespace croq::sim
