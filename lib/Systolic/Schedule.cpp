//===- Schedule.cpp - When each iteration runs ----------------------------===//
//
// At first all time loops stream through one pass for each tile. Where a
// conflict then runs backwards, and no skew can mend that, the loop that
// carries it becomes serial. With every loop serial the order is the nest's.
//
//===----------------------------------------------------------------------===//

#include "Schedule.h"

using namespace mlir;
using namespace croq;
using namespace croq::systolic;

constexpr int64_t kMaxSkew = 1 << 20;
/// The longest fill, for each PE, that a forward which no `to` asks for is
/// worth.
constexpr int64_t kMaxInferredSkew = 4;

Poly Schedule::getStride(const Nest &nest, unsigned loop) const {
  Poly stride = 1;
  for (unsigned inner : llvm::seq<unsigned>(loop + 1, nest.loops.size()))
    if (nest.loops[inner].pes == 0 && !isSerial[inner])
      stride *= nest.loops[inner].count;
  return stride;
}

Poly Schedule::getSteps(const Nest &nest, ArrayRef<Poly> distance) const {
  Poly steps;
  for (auto [loop, component] : llvm::enumerate(distance))
    if (!isSerial[loop])
      steps += component * (nest.loops[loop].pes != 0 ? Poly(skew[loop])
                                                      : getStride(nest, loop));
  return steps;
}

namespace {
/// All the instances of two accesses that must stay in order. The nearest ones
/// would not do: a write follows every read since the last write.
struct Conflict {
  unsigned carrier;
  Facts instances;
};

class Scheduler {
public:
  Scheduler(CheckedNest &checked, ArrayRef<SmallVector<Link, 0>> links)
      : nest(*checked.nest), arrays(checked.arrays), links(links),
        axes(nest.getAxes()) {
    schedule.isSerial.resize(nest.loops.size());
    schedule.isSpread.resize(nest.loops.size());
  }

  Schedule run() {
    for (const CheckedArray &checked : arrays)
      for (const ElementAccess &source : checked.array.accesses)
        for (const ElementAccess &sink : checked.array.accesses)
          if (source.isWrite || sink.isWrite)
            addConflicts(source, sink);
    while (std::optional<unsigned> loop = findObstacle())
      serialize(*loop);

    for (unsigned axis : axes) {
      const Loop &loop = nest.loops[axis];
      schedule.isSynchronized |= mayDiffer(loop.distance);
      schedule.isSpread[axis] = nest.ownsKernel && loop.isTiled &&
                                !schedule.isSerial[axis] &&
                                !mayDiffer(getTileDistance(loop));
    }
    return schedule;
  }

private:
  void addConflicts(const ElementAccess &source, const ElementAccess &sink) {
    Facts meeting = join(nest.getDomain(sink),
                         nest.getMeeting(source, sink, nest.getDistance()));
    for (unsigned level : llvm::seq(nest.loops.size()))
      if (nest.admits(meeting, nest.getCarriedBy(level)))
        conflicts.push_back({level, join(meeting, nest.getCarriedBy(level))});
  }

  bool mayDiffer(const Poly &difference) {
    return llvm::any_of(conflicts, [&](const Conflict &conflict) {
      return nest.admits(conflict.instances, {difference - 1}) ||
             nest.admits(conflict.instances, {-difference - 1});
    });
  }

  Poly getTileDistance(const Loop &loop) {
    Poly tile = nest.getTile(loop);
    return tile - nest.shift(tile, nest.getDistance());
  }

  /// How far apart two iterations' passes are, along each loop over passes.
  Polys getPassDistance() {
    Polys distance;
    for (auto [loop, isSerial] : llvm::zip(nest.loops, schedule.isSerial))
      if (isSerial || loop.isTiled)
        distance.push_back(isSerial ? loop.distance : getTileDistance(loop));
    return distance;
  }

  bool hasLinearStride(unsigned loop) const {
    Poly stride = schedule.getStride(nest, loop);
    return !stride.hasOverflowed() &&
           stride.getConstant().value_or(INT64_MAX) <= INT32_MAX;
  }

  /// The distance along the time loops whose stride is no constant.
  Polys getSlowDistance() const {
    Polys distance;
    for (auto [position, loop] : llvm::enumerate(nest.loops))
      if (loop.pes == 0 && !schedule.isSerial[position] &&
          !hasLinearStride(position))
        distance.push_back(loop.distance);
    return distance;
  }

  static Facts areZero(ArrayRef<Poly> polys) {
    Facts facts;
    for (const Poly &poly : polys)
      addEquality(facts, poly, 0);
    return facts;
  }

  /// Whether `vector` can be lexicographically negative.
  bool mayBeNegative(const Facts &set, ArrayRef<Poly> vector) {
    return llvm::any_of(llvm::seq(vector.size()), [&](size_t position) {
      Facts facts = areZero(vector.take_front(position));
      facts.push_back(-vector[position] - 1);
      return nest.admits(set, facts);
    });
  }

  /// Whether the later iteration of each of `instances` runs at a later step.
  bool isInOrder(const Facts &instances) {
    Poly skewed, linear;
    for (auto [position, loop] : llvm::enumerate(nest.loops)) {
      if (loop.pes != 0)
        skewed += loop.distance * schedule.skew[position];
      else if (!schedule.isSerial[position] && hasLinearStride(position))
        linear += loop.distance * schedule.getStride(nest, position);
    }
    // Where the slow loops have moved on, at least one step has passed.
    Polys slow = getSlowDistance();
    Facts tooEarly = areZero(slow);
    tooEarly.push_back(-skewed - linear);
    return !nest.admits(instances, tooEarly) &&
           (slow.empty() || !nest.admits(instances, {-skewed - 1}));
  }

  /// The least skew with which one of `own` leads along `axis` in time.
  std::optional<int64_t> getSkewFor(ArrayRef<Link> own, unsigned axis) {
    std::optional<int64_t> least;
    for (const Link &link : own) {
      bool isAlongAxis = llvm::all_of(
          llvm::seq<unsigned>(nest.loops.size()), [&](unsigned loop) {
            return (nest.loops[loop].pes == 0 && !schedule.isSerial[loop]) ||
                   link.distance[loop] == (loop == axis ? 1 : 0);
          });
      std::optional<int64_t> steps =
          schedule.getSteps(nest, link.distance).getConstant();
      if (isAlongAxis && steps)
        least = std::min(least.value_or(INT64_MAX), 1 - *steps);
    }
    return least;
  }

  /// The skew that lets read-only values be forwarded along `axis`. A broadcast
  /// needs PEs in step, and goes before a forward that no `to` asks for.
  int64_t getWantedSkew(unsigned axis) {
    int64_t asked = 0, inferred = 0;
    bool hasBroadcast = false;
    for (auto [checked, own] : llvm::zip_equal(arrays, links)) {
      std::optional<int64_t> skew = getSkewFor(own, axis);
      if (checked.array.isWritten || !skew || *skew > kMaxSkew)
        continue;
      if (checked.routes.isForwarded)
        asked = std::max(asked, *skew);
      else if (!checked.routes.isInferred)
        hasBroadcast |= *skew == 1;
      else if (*skew <= kMaxInferredSkew)
        inferred = std::max(inferred, *skew);
    }
    return hasBroadcast ? asked : std::max(asked, inferred);
  }

  /// Gives `axis` the least skew that keeps `sets` in order.
  LogicalResult chooseSkew(unsigned axis, ArrayRef<Facts> sets) {
    auto isTooSmall = [&](int64_t skew) {
      schedule.skew[axis] = skew;
      return !llvm::all_of(sets,
                           [&](const Facts &set) { return isInOrder(set); });
    };
    int64_t low = getWantedSkew(axis), high = low;
    while (isTooSmall(high)) {
      if (high >= kMaxSkew)
        return failure();
      low = high + 1;
      high = std::max<int64_t>(high * 2, 1);
    }
    schedule.skew[axis] =
        low == high ? low
                    : *llvm::partition_point(llvm::seq_inclusive(low, high),
                                             isTooSmall);
    return success();
  }

  /// Chooses the skews, or else returns a loop that has to be serial.
  std::optional<unsigned> findObstacle() {
    Polys pass = getPassDistance();
    Polys space = llvm::map_to_vector<2>(
        axes, [&](unsigned axis) { return nest.loops[axis].distance; });
    SmallVector<Facts, 0> inPass;
    for (const Conflict &conflict : conflicts) {
      inPass.push_back(join(conflict.instances, areZero(pass)));
      if (mayBeNegative(conflict.instances, pass) ||
          mayBeNegative(inPass.back(), space) ||
          mayBeNegative(inPass.back(), getSlowDistance()))
        return conflict.carrier;
    }

    // The last axis goes first, since a wrap has to make up for its skew.
    schedule.skew.assign(nest.loops.size(), 0);
    for (size_t position : llvm::reverse(llvm::seq(axes.size()))) {
      Facts leads = areZero(ArrayRef(space).take_front(position));
      leads.push_back(space[position] - 1);
      SmallVector<Facts, 0> sets;
      for (const Facts &set : inPass)
        if (nest.admits(set, leads))
          sets.push_back(join(set, leads));
      if (!schedule.isSerial[axes[position]] &&
          failed(chooseSkew(axes[position], sets)))
        return axes[position];
    }
    return std::nullopt;
  }

  void serialize(unsigned loop) {
    assert(!schedule.isSerial[loop] && "a serial loop keeps its order");
    schedule.isSerial[loop] = true;
    // A PE's variables serve one index of the loops around them at a time.
    if (nest.loops[loop].holdsState)
      for (unsigned outer : llvm::seq(loop))
        schedule.isSerial[outer] |= nest.loops[outer].pes == 0;
  }

  Nest &nest;
  ArrayRef<CheckedArray> arrays;
  ArrayRef<SmallVector<Link, 0>> links;
  SmallVector<unsigned, 2> axes;
  SmallVector<Conflict, 0> conflicts;
  Schedule schedule;
};
} // namespace

Schedule systolic::findSchedule(CheckedNest &checked,
                                ArrayRef<SmallVector<Link, 0>> links) {
  return Scheduler(checked, links).run();
}
