//===- AsyncCopy.cpp - cp.async and its bulk and tensor forms -------------===//

#include "../Cluster.h"
#include "../Decoder.h"
#include "../TensorMap.h"

namespace croq::sim {
namespace {

/// Calls `fn(warp, lane, copies)` for each thread.
template <typename Fn>
Action forEachIssuer(Fn fn) {
  return [=](Warp &warp, LaneMask lanes) {
    warp.forEachThread(lanes, [&](unsigned lane) {
      fn(warp, lane, warp.getBlock().getCopies());
    });
  };
}

Action decodeCopy(Decoder &d) {
  bool bypassesL1 = d.expectAny({"ca", "cg"}) == "cg";
  d.require(d.acceptSpace() == Space::Shared &&
            d.acceptSpace() == Space::Global);
  d.ignoreCacheHints();
  Address to = d.address(d[0], Space::Shared);
  Address from = d.address(d[1], Space::Global);
  int64_t size = d.immediate(d[2]);
  if (size != 16 && (bypassesL1 || (size != 4 && size != 8)))
    d.reject(concat("cannot copy ", size, " bytes"));
  Operand sourceSize = d.constant(size);
  Predicate ignoresSource = Predicate::constant(false);
  if (d.getOperandCount() > 3 && d.isPredicate(d[3]))
    ignoresSource = d.predicate(d[3]);
  else if (d.getOperandCount() > 3)
    sourceSize = d.source(d[3], b32);
  return forEachIssuer([=, bytes = uint32_t(size)](Warp &warp, unsigned lane,
                                                   AsyncCopies &copies) {
    Piece piece{warp.access(AccessKind::Write, to, lane, bytes), nullptr, bytes,
                0};
    if (!hasLane(warp.read(ignoresSource), lane))
      piece.sourceBytes = warp.read(sourceSize)[lane];
    if (piece.sourceBytes > bytes)
      fault("the source size, ", piece.sourceBytes, ", exceeds the copy's ",
            bytes);
    if (piece.sourceBytes != 0)
      piece.from = warp.getMemory().access(
          {AccessKind::Read, Space::Global, warp.resolve(from, lane),
           piece.sourceBytes, bytes, warp.getThread(lane)});
    if (Sanitizer *sanitizer = warp.getSanitizer())
      sanitizer->startCopy(warp.getActor(lane), piece);
    copies.startCopy(warp.getThread(lane), piece);
  });
}

Action decodeArriveAfterCopies(Decoder &d) {
  d.expect("arrive");
  d.expect("b64");
  bool isAnnounced = !d.accept("noinc");
  Address address = d.address(d[0], d.acceptSpace().value_or(Space::Generic));
  address.reachesCluster = false;
  return forEachIssuer([=](Warp &warp, unsigned lane, AsyncCopies &copies) {
    uint32_t barrier = warp.locateShared(address, lane).address;
    if (isAnnounced)
      warp.getBlock().getMBarriers().arrive(barrier, -1);
    copies.arriveAfterCopies(warp.getThread(lane), barrier,
                             warp.getActor(lane));
  });
}

Action decodeGroupControl(Decoder &d, std::string_view op, bool isBulk) {
  bool commits = op != "wait_group", waits = op != "commit_group";
  bool onlyReads = isBulk && waits && d.accept("read");
  uint64_t pending = op == "wait_group" ? d.immediate(d[0]) : 0;
  d.require(!isBulk || op != "wait_all");
  return forEachIssuer([=](Warp &warp, unsigned lane, AsyncCopies &copies) {
    unsigned thread = warp.getThread(lane);
    if (commits)
      isBulk ? copies.commitStores(thread) : copies.commitCopies(thread);
    if (waits)
      isBulk ? copies.waitForStores(thread, pending, onlyReads)
             : copies.waitForCopies(thread, pending);
    warp.order(laneBit(lane), [&](Ordering &ordering, unsigned actor) {
      Channel channel = isBulk ? Channel::BulkReads : Channel::Copies;
      if (commits)
        ordering.commit(actor, channel);
      if (waits)
        ordering.wait(actor,
                      isBulk && !onlyReads ? Channel::BulkWrites : channel,
                      pending);
    });
  });
}

//===----------------------------------------------------------------------===//
// Bulk copies
//===----------------------------------------------------------------------===//

bool canReduce(Atomic atomic, bool isTensor) {
  Type type = atomic.type;
  if (type.isHalf())
    return atomic.op <= Atomic::Max;
  if (type.isFloat())
    return atomic.op == Atomic::Add && (type.kind == Kind::F32 || !isTensor);
  if (atomic.op == Atomic::Inc || atomic.op == Atomic::Dec)
    return type == Type{Kind::Unsigned, 32};
  return type.getBits() >= 32 &&
         (atomic.op != Atomic::Add || type != Type{Kind::Signed, 64});
}

/// The direction of a bulk copy, and how it completes.
struct BulkForm {
  BulkForm(Decoder &d, bool reduces) {
    std::optional<Space> to = d.acceptSpace(), from = d.acceptSpace();
    isStore = to == Space::Global;
    d.require(isStore
                  ? from == Space::Shared
                  : to == Space::Shared && from == Space::Global && !reduces);
    d.expect(isStore ? "bulk_group" : "mbarrier::complete_tx::bytes");
    d.ignoreCachePolicy();
    if (!isStore && d.accept("multicast::cluster"))
      targets = d.source(d.takeLastOperand(), b16);
    if (reduces)
      reduction = Atomic::parseOp(
          d.expectAny({"add", "min", "max", "and", "or", "xor", "inc", "dec"}));
    shared = d.address(d[isStore], Space::Shared);
  }

  /// `getPieces(memory, sharedAddress)` describes the copy for one block.
  template <typename Fn>
  void start(Warp &warp, unsigned lane, Type type, Fn getPieces) const {
    auto [block, address] = warp.locateShared(shared, lane);
    if (isStore)
      return startStore(warp, lane, getPieces(block.getMemory(), address),
                        type);
    auto [barrierBlock, barrierAddress] = warp.locateShared(barrier, lane);
    if (!targets && &barrierBlock != &block)
      fault("the mbarrier and the destination are in different blocks");
    uint32_t ranks =
        targets ? uint16_t(warp.read(*targets)[lane]) : 1 << block.getRank();
    if (ranks >> block.getLaunch().getClusterSize() != 0)
      fault("the mask ", ranks, " names a block outside the cluster of ",
            block.getLaunch().getClusterSize());
    forEachLane(ranks, [&](unsigned rank) {
      Block &target = block.getCluster().getBlock(rank);
      if (target.hasExited())
        fault("it reaches the shared memory of the block of rank ", rank,
              ", which has exited");
      target.getCopies().startLoad(getPieces(target.getMemory(), address),
                                   barrierAddress, warp.getActor(lane));
    });
  }

  void startStore(Warp &warp, unsigned lane, std::vector<Piece> pieces,
                  Type type) const {
    if (Sanitizer *sanitizer = warp.getSanitizer())
      sanitizer->startBulkStore(warp.getActor(lane), pieces,
                                reduction.has_value());
    std::optional<Atomic> atomic;
    if (reduction)
      atomic = Atomic{*reduction, type, type.kind == Kind::F32};
    warp.getBlock().getCopies().startStore(
        warp.getThread(lane), std::move(pieces), atomic, warp.getInstruction());
  }

  bool isStore;
  std::optional<Atomic::Op> reduction;
  std::optional<Operand> targets; ///< The ranks of a multicast, as a mask.
  Address shared{}, barrier{};
};

Action decodeBulkCopy(Decoder &d, bool reduces) {
  BulkForm form(d, reduces);
  Type type = reduces ? d.takeType() : b32;
  if (reduces) {
    d.accept("noftz");
    d.require(canReduce({*form.reduction, type}, false));
  }
  Address global = d.address(d[!form.isStore], Space::Global);
  Operand size = d.source(d[2], b32);
  if (!form.isStore)
    form.barrier = d.address(d[3], Space::Shared);
  return forEachIssuer([=](Warp &warp, unsigned lane, AsyncCopies &) {
    auto bytes = uint32_t(warp.read(size)[lane]);
    if (bytes % 16 != 0)
      fault("the size must be a multiple of 16 bytes, not ", bytes);
    form.start(warp, lane, type, [&](BlockMemory &memory, uint32_t shared) {
      auto access = [&](AccessKind kind, bool isGlobal) {
        return memory.access({kind, isGlobal ? Space::Global : Space::Shared,
                              isGlobal ? warp.resolve(global, lane) : shared,
                              bytes, 16, warp.getThread(lane)});
      };
      std::vector<Piece> pieces;
      if (bytes != 0)
        pieces.push_back({access(AccessKind::Write, form.isStore),
                          access(AccessKind::Read, !form.isStore), bytes,
                          bytes});
      return pieces;
    });
  });
}

/// `[map, {coordinates}]`
struct TensorOperand {
  TensorOperand(Decoder &d, size_t index) {
    unsigned rank = d.expectAny({"1d", "2d", "3d", "4d", "5d"})[0] - '0';
    d.accept("tile");
    map = d.address(d[index], Space::Generic, 1);
    coordinates = d.sources(d[index].elements[1], rank, b32);
  }

  Address map{};
  std::vector<Operand> coordinates;
};

Action decodeTensorCopy(Decoder &d, bool reduces) {
  BulkForm form(d, reduces);
  TensorOperand tensor(d, !form.isStore);
  if (!form.isStore)
    form.barrier = d.address(d[2], Space::Shared);
  return forEachIssuer([=](Warp &warp, unsigned lane, AsyncCopies &) {
    unsigned thread = warp.getThread(lane);
    TensorMap map = TensorMap::load(warp.getMemory(), tensor.map.space,
                                    warp.resolve(tensor.map, lane), thread);
    if (map.getRank() != tensor.coordinates.size())
      fault("the tensor map has rank ", map.getRank());
    if (reduces && !canReduce({*form.reduction, map.getElementType()}, true))
      fault("the reduction does not apply to the tensor map's element type");
    TensorMap::Coordinates origin{};
    for (unsigned dim = 0; dim < map.getRank(); ++dim)
      origin[dim] = int32_t(warp.read(tensor.coordinates[dim])[lane]);
    form.start(warp, lane, map.getElementType(),
               [&](BlockMemory &memory, uint32_t shared) {
                 return map.getPieces(memory, origin, shared, form.isStore,
                                      thread);
               });
  });
}

Action decodeBulkPrefetch(Decoder &d, bool isTensor) {
  d.expect("L2");
  d.expect("global");
  d.ignoreCachePolicy();
  if (isTensor) {
    TensorOperand(d, 0);
  } else {
    d.address(d[0], Space::Global);
    d.source(d[1], b32);
  }
  return [](Warp &, LaneMask) {};
}

Action decodeAsyncCopy(Decoder &d) {
  d.expect("async");
  bool isBulk = d.accept("bulk");
  if (isBulk)
    d.requireArch(90);
  std::string_view op = d.acceptAny({"commit_group", "wait_group", "wait_all"});
  if (!op.empty())
    return decodeGroupControl(d, op, isBulk);
  if (!isBulk)
    return d.accept("mbarrier") ? decodeArriveAfterCopies(d) : decodeCopy(d);
  bool isTensor = d.accept("tensor");
  if (d.accept("prefetch"))
    return decodeBulkPrefetch(d, isTensor);
  bool reduces = d.accept("reduce");
  return isTensor ? decodeTensorCopy(d, reduces) : decodeBulkCopy(d, reduces);
}

} // namespace

void addAsyncCopyInstructions(InstructionTable &table) {
  table["cp"] = decodeAsyncCopy;
}

} // namespace croq::sim
