//===- Channels.cpp - Which values stay out of memory ---------------------===//
//
// The schedule is right with every access in memory. A channel then spares a
// read its load, and a store is dropped once nothing would load what it wrote.
//
//===----------------------------------------------------------------------===//

#include "Schedule.h"

using namespace mlir;
using namespace croq;
using namespace croq::systolic;
using namespace croq::tileflow;

/// Bounds the registers and shuffles that one read costs.
constexpr size_t kMaxChannels = 6;

static Polys negate(ArrayRef<Poly> distance) {
  return llvm::map_to_vector<2>(distance,
                                [](const Poly &poly) { return -poly; });
}

static void addLink(SmallVectorImpl<Link> &links, Link link) {
  if (llvm::none_of(links, [&](const Link &other) {
        return other.source == link.source && other.sink == link.sink &&
               other.distance == link.distance;
      }))
    links.push_back(std::move(link));
}

static void addLink(SmallVectorImpl<Link> &links,
                    const Dependence &dependence) {
  if (dependence.distance)
    addLink(links, {dependence.source, dependence.sink, *dependence.distance});
}

/// The parts of `regions` in which `removed` does not hold.
static SmallVector<Facts, 0> subtract(Nest &nest, ArrayRef<Facts> regions,
                                      const Facts &removed) {
  SmallVector<Facts, 0> parts;
  for (const Facts &region : regions) {
    if (nest.admits(region, removed))
      llvm::append_range(parts, nest.subtract(region, removed));
    else
      parts.push_back(region);
  }
  return parts;
}

/// Links a read to itself, if its subscripts do not change over `distance`.
static void addSelfLink(Nest &nest, const ElementAccess &read,
                        const Polys &distance, SmallVectorImpl<Link> &links) {
  if (read.isExact &&
      llvm::equal(nest.shift(read.coordinates, distance), read.coordinates))
    addLink(links, {&read, &read, distance});
}

SmallVector<Link, 0> systolic::findLinks(Nest &nest,
                                         const CheckedArray &checked) {
  SmallVector<Link, 0> links;
  const Array &array = checked.array;
  // Which write was the last is then known only at run time.
  if (llvm::any_of(array.accesses, [](const ElementAccess &access) {
        return access.isWrite && !access.isExact;
      }))
    return links;
  // For a value that never changes, any earlier read is as good as the nearest.
  if (!array.isWritten)
    for (const ElementAccess &read : array.accesses)
      for (unsigned axis : nest.getAxes()) {
        Polys distance(nest.loops.size());
        distance[axis] = 1;
        addSelfLink(nest, read, distance, links);
      }
  for (const Dependence &dependence : checked.dependences)
    if (!dependence.sink->isWrite && dependence.source->isExact)
      addLink(links, dependence);
  return links;
}

/// The distances from an iteration back to the one that its PE ran before,
/// which may have been in another pass.
static SmallVector<Polys> getLastSteps(const Nest &nest,
                                       const Schedule &schedule) {
  SmallVector<Polys> steps;
  Polys wrapped(nest.loops.size());
  for (bool isSerial : {false, true}) {
    for (unsigned position : llvm::reverse(llvm::seq(nest.loops.size()))) {
      const Loop &loop = nest.loops[position];
      if (isSerial && loop.isTiled)
        break;
      if (loop.pes != 0 || schedule.isSerial[position] != isSerial)
        continue;
      steps.emplace_back(wrapped)[position] = 1;
      wrapped[position] = 1 - loop.count;
    }
  }
  return steps;
}

namespace {
class MovementPlanner {
public:
  MovementPlanner(Nest &nest, const CheckedArray &checked,
                  const Schedule &schedule)
      : nest(nest), checked(checked), schedule(schedule),
        lastSteps(getLastSteps(nest, schedule)), shape(nest.getShape()) {}

  Movement run(ArrayRef<Link> found) {
    SmallVector<Link, 0> links;
    if (!checked.array.isWritten)
      for (const ElementAccess &read : checked.array.accesses)
        for (const Polys &distance : lastSteps)
          addSelfLink(nest, read, distance, links);
    for (const Link &link : found)
      addLink(links, link);
    for (const Link &link : links)
      addChannel(link);
    if (checked.array.isWritten && !movement.channels.empty()) {
      sortNearestFirst();
      while (dropStaleChannel())
        ;
      findDeadStores();
    }
    return std::move(movement);
  }

private:
  std::optional<int64_t> getDelay(const Polys &distance) const {
    if (llvm::is_contained(lastSteps, distance))
      return 1;
    for (auto [component, isSerial] : llvm::zip(distance, schedule.isSerial))
      if (isSerial && component != 0)
        return std::nullopt;
    return schedule.getSteps(nest, distance).getConstant();
  }

  /// What holds if the iteration `distance` earlier is in the same tile.
  Facts getSameTile(ArrayRef<Poly> distance) {
    Facts facts;
    for (auto [loop, component] : llvm::zip(nest.loops, distance))
      if (Poly position = nest.getPosition(loop) - component;
          loop.isTiled && component != 0)
        facts.append({position, loop.pes - 1 - position});
    return facts;
  }

  /// The PEs to which the `to`s let a value make `hop`, unless that is all.
  std::optional<SmallVector<int64_t>> getListeners(ArrayRef<int64_t> hop) {
    if (checked.array.isWritten || getHopLength(hop, shape) == 0)
      return std::nullopt;
    SmallVector<int64_t> listeners;
    bool areAll = true;
    for (int64_t from : llvm::seq(llvm::product_of(shape))) {
      std::optional<int64_t> pe = followHop(from, hop, shape);
      if (pe && checked.routes.allows(from, *pe))
        listeners.push_back(*pe);
      else if (pe)
        areAll = false;
    }
    return areAll ? std::nullopt : std::optional(listeners);
  }

  /// Whether `conditions` hold in an iteration of `access` that none of
  /// `others` covers.
  bool addsAnything(const ElementAccess &access, const Facts &conditions,
                    ArrayRef<Facts> others) {
    SmallVector<Facts, 0> left{join(nest.getDomain(access), conditions)};
    if (!nest.admits(left.front()))
      return false;
    for (const Facts &other : others)
      left = subtract(nest, left, other);
    return !left.empty();
  }

  void addChannel(const Link &link) {
    SmallVector<int64_t, 2> hop;
    for (unsigned axis : nest.getAxes())
      hop.push_back(link.distance[axis].getConstant().value_or(INT64_MAX));
    std::optional<int64_t> delay = getDelay(link.distance);
    if (!isForwardHop(hop, shape) || !delay || *delay > ChannelOp::kMaxDelay ||
        *delay < (getHopLength(hop, shape) == 0 ? 0 : 1))
      return;
    Channel channel{link, hop, *delay, getListeners(hop),
                    nest.getMeeting(*link.source, *link.sink, link.distance)};
    llvm::append_range(channel.valid, getSameTile(link.distance));
    // Where a value is written, a channel that is also valid may be stale.
    SmallVector<Facts, 0> equivalent;
    size_t others = 0;
    for (const Channel &other : movement.channels) {
      others += other.sink == link.sink;
      if (other.sink == link.sink && !other.into && !checked.array.isWritten)
        equivalent.push_back(other.valid);
    }
    if (others == kMaxChannels || (channel.into && channel.into->empty()) ||
        !addsAnything(*link.sink, channel.valid, equivalent))
      return;
    movement.channels.push_back(std::move(channel));
  }

  /// A guess, where a trip count decides; `dropStaleChannel` does not trust it.
  void sortNearestFirst() {
    auto getKey = [](const Channel &channel) {
      auto key = llvm::map_to_vector(channel.distance, [](const Poly &poly) {
        return poly.getConstant().value_or(INT64_MIN);
      });
      key.push_back(-int64_t{channel.source->number});
      return key;
    };
    llvm::sort(movement.channels, [&](const Channel &lhs, const Channel &rhs) {
      return getKey(lhs) < getKey(rhs);
    });
  }

  /// Whether, in some of `instances`, `channel` brings another write's value.
  bool mayBeStale(const Channel &channel, const Dependence &flow,
                  const Facts &instances) {
    if (channel.source != flow.source)
      return nest.admits(instances);
    if (flow.distance == channel.distance)
      return false;
    for (auto [loop, component] : llvm::zip(nest.loops, channel.distance))
      for (int64_t sign : {1, -1})
        if (nest.admits(instances, {(loop.distance - component) * sign - 1}))
          return true;
    return false;
  }

  /// Follows each read as the PE will: it takes the first valid channel, or
  /// else loads. Drops a channel that would then be taken wrongly.
  bool dropStaleChannel() {
    loaded.clear();
    for (const Dependence &flow : checked.dependences) {
      if (flow.getKind() != Dependence::Flow)
        continue;
      SmallVector<Facts, 0> left{flow.instances};
      for (Channel &channel : movement.channels) {
        if (channel.sink != flow.sink)
          continue;
        for (const Facts &part : left) {
          if (mayBeStale(channel, flow, join(part, channel.valid))) {
            movement.channels.erase(&channel);
            return true;
          }
        }
        left = subtract(nest, left, channel.valid);
      }
      for (const Facts &part : left)
        loaded.push_back({flow.source, flow.sink, part, flow.distance});
    }
    return false;
  }

  void findDeadStores() {
    SmallVector<Link, 0> overwrites;
    for (const Dependence &output : checked.dependences)
      if (output.getKind() == Dependence::Output)
        addLink(overwrites, output);
    for (const Link &link : overwrites) {
      Polys ahead = negate(link.distance);
      Facts dead = nest.getMeeting(*link.sink, *link.source, ahead);
      llvm::append_range(dead, getSameTile(ahead));
      Facts wasDead = nest.shift(dead, nest.getDistance());
      auto needsIt = [&](const Dependence &flow) {
        return flow.source == link.source &&
               nest.admits(flow.instances, wasDead);
      };
      SmallVector<Facts, 0> others;
      for (const DeadStore &other : movement.deadStores)
        if (other.store == link.source)
          others.push_back(other.conditions);
      if (others.size() < kMaxChannels && isPositive(link) &&
          llvm::none_of(loaded, needsIt) &&
          addsAnything(*link.source, dead, others))
        movement.deadStores.push_back({link.source, dead});
    }
  }

  /// Whether the sink of `link` is later than its source for all trip counts.
  static bool isPositive(const Link &link) {
    const Poly *first = llvm::find_if(
        link.distance, [](const Poly &component) { return component != 0; });
    return first == link.distance.end() || first->getConstant() > 0;
  }

  Nest &nest;
  const CheckedArray &checked;
  const Schedule &schedule;
  SmallVector<Polys> lastSteps;
  SmallVector<int64_t, 2> shape;
  Movement movement;
  /// The flow dependences that go through memory.
  Dependences loaded;
};
} // namespace

Movement systolic::planMovement(Nest &nest, const CheckedArray &checked,
                                ArrayRef<Link> links,
                                const Schedule &schedule) {
  return MovementPlanner(nest, checked, schedule).run(links);
}
