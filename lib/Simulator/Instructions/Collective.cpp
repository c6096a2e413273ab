//===- Collective.cpp - Exchanges within a warp ---------------------------===//

#include "../Atomic.h"
#include "Lanewise.h"

namespace croq::sim {
namespace {

using U = uint64_t;

/// The lane that `lane` reads in a `shfl`, or none if that is out of range.
std::optional<unsigned> getShuffleSource(char mode, int lane, U b, U c) {
  int offset = b & 31, segmentMask = c >> 8 & 31;
  int first = lane & segmentMask, bound = first | (int(c & 31) & ~segmentMask);
  int source = mode == 'u'   ? lane - offset
               : mode == 'd' ? lane + offset
               : mode == 'b' ? lane ^ offset
                             : first | (offset & ~segmentMask);
  if (mode == 'u' ? source < bound : source > bound)
    return std::nullopt;
  return source;
}

Action decodeShuffle(Decoder &d) {
  d.expect("sync");
  d.expect("b32");
  char mode = d.expectAny({"up", "down", "bfly", "idx"})[0];
  auto [first, second] = Decoder::split(d[0]);
  Operand result = d.destination(first, b32);
  Predicate inRange = d.predicateDestination(second);
  Operand a = d.source(d[1], b32), b = d.source(d[2], b32);
  Operand c = d.source(d[3], b32), members = d.source(d[4], b32);
  return [=](Warp &warp, LaneMask lanes) {
    if (!warp.gather(lanes, members))
      return;
    Lanes values = warp.read(a);
    LaneMask found = 0;
    forEachLane(lanes, [&](unsigned lane) {
      std::optional<unsigned> source = getShuffleSource(
          mode, int(lane), warp.read(b)[lane], warp.read(c)[lane]);
      found |= LaneMask(source.has_value()) << lane;
      unsigned from = source.value_or(lane);
      bool isDefined = hasLane(lanes & warp.read(members)[lane], from);
      warp.write(result)[lane] = isDefined ? values[from] : ~U(0);
    });
    warp.write(inRange, lanes, found);
  };
}

/// What a collective gives one lane.
struct Answer {
  U value;
  bool predicate = false;
};

/// Asks `answer(warp, lane, group)` for each lane, once its members are there.
template <typename Fn>
Action makeCollective(Operand result, Predicate flag, Operand members,
                      Fn answer) {
  return [=](Warp &warp, LaneMask lanes) {
    if (!warp.gather(lanes, members))
      return;
    Lanes values = warp.read(result);
    LaneMask flags = 0;
    forEachLane(lanes, [&](unsigned lane) {
      Answer own = answer(warp, lane, lanes & warp.read(members)[lane]);
      values[lane] = own.value;
      flags |= LaneMask(own.predicate) << lane;
    });
    warp.write(result) = values;
    warp.write(flag, lanes, flags);
  };
}

Action decodeVote(Decoder &d) {
  d.expect("sync");
  std::string_view mode = d.expectAny({"all", "any", "uni", "ballot"});
  bool isBallot = mode == "ballot";
  bool passesIfAll = mode != "any", passesIfNone = mode == "uni";
  d.expect(isBallot ? "b32" : "pred");
  Operand result = isBallot ? d.destination(d[0], b32) : Operand();
  Predicate flag = isBallot ? Predicate() : d.predicateDestination(d[0]);
  Predicate vote = d.predicate(d[1]);
  return makeCollective(result, flag, d.source(d[2], b32),
                        [=](Warp &warp, unsigned, LaneMask group) {
                          LaneMask ayes = warp.read(vote) & group;
                          return Answer{ayes, ayes == 0 ? passesIfNone
                                                        : !passesIfAll ||
                                                              ayes == group};
                        });
}

Action decodeMatch(Decoder &d) {
  d.expect("sync");
  bool needsAll = d.expectAny({"any", "all"}) == "all";
  Type type = takeIntegerType(d);
  auto [first, second] = Decoder::split(d[0]);
  Operand result = d.destination(first, b32), a = d.source(d[1], type);
  Predicate flag = d.predicateDestination(second);
  return makeCollective(
      result, flag, d.source(d[2], b32),
      [=, extend = Extender(type)](Warp &warp, unsigned lane, LaneMask group) {
        const Lanes &values = warp.read(a);
        LaneMask equal = 0;
        forEachLane(group, [&](unsigned other) {
          equal |= LaneMask(extend(values[other]) == extend(values[lane]))
                   << other;
        });
        return Answer{needsAll && equal != group ? 0 : equal, equal == group};
      });
}

Action decodeReduce(Decoder &d) {
  d.expect("sync");
  Atomic::Op op =
      *Atomic::parseOp(d.expectAny({"add", "min", "max", "and", "or", "xor"}));
  Atomic reduction{op, takeIntegerType(d)};
  d.require(reduction.type.getBits() == 32);
  Operand result = d.destination(d[0], b32), a = d.source(d[1], b32);
  return makeCollective(result, {}, d.source(d[2], b32),
                        [=](Warp &warp, unsigned, LaneMask group) {
                          const Lanes &values = warp.read(a);
                          U total = values[firstLane(group)];
                          forEachLane(group & (group - 1), [&](unsigned other) {
                            total = reduction.combine(total, values[other]);
                          });
                          return Answer{total};
                        });
}

Action decodeElect(Decoder &d) {
  d.requireArch(90);
  d.expect("sync");
  auto [first, second] = Decoder::split(d[0]);
  Operand result = d.destination(first, b32);
  Predicate flag = d.predicateDestination(second);
  return makeCollective(result, flag, d.source(d[1], b32),
                        [](Warp &, unsigned lane, LaneMask group) {
                          return Answer{firstLane(group),
                                        lane == firstLane(group)};
                        });
}

Action decodeActiveMask(Decoder &d) {
  d.expect("b32");
  return [result = d.destination(d[0], b32)](Warp &warp, LaneMask lanes) {
    forEachLane(lanes,
                [&](unsigned lane) { warp.write(result)[lane] = lanes; });
  };
}

} // namespace

void addCollectiveInstructions(InstructionTable &table) {
  table.insert({{"shfl", decodeShuffle},
                {"vote", decodeVote},
                {"match", decodeMatch},
                {"redux", decodeReduce},
                {"elect", decodeElect},
                {"activemask", decodeActiveMask}});
}

} // namespace croq::sim
