//===- Dependences.cpp - Distances to the nearest earlier access ----------===//

#include "Dependences.h"

using namespace mlir;
using namespace croq;
using namespace croq::systolic;

/// A component that takes more negative values than this is taken to follow the
/// trip count.
constexpr int64_t kMaxSpread = 8;

namespace {
/// The instances of an earlier access that one loop carries.
struct Candidate {
  const ElementAccess *source;
  unsigned level;
  Facts meeting;
};
using Candidates = SmallVector<const Candidate *>;

/// Iterations of the sink whose nearest access has yet to be found.
struct Remainder {
  Facts iterations;
  /// Nearest first, as far as levels and the order of the body tell.
  Candidates candidates;
};

class NearestSearch {
public:
  NearestSearch(Nest &nest, const Array &array, const ElementAccess &sink,
                bool fromWrites)
      : nest(nest), sink(sink) {
    Facts domain = nest.getDomain(sink);
    for (const ElementAccess &source : llvm::reverse(array.accesses)) {
      Facts meeting = nest.getMeeting(source, sink, nest.getDistance());
      if (source.isWrite != fromWrites || !nest.admits(domain, meeting))
        continue;
      unsigned levels = nest.loops.size() + (source.number < sink.number);
      for (unsigned level : llvm::seq(levels))
        byLevel[level].push_back(
            {&source, level, join(meeting, nest.getCarriedBy(level))});
    }
    Remainder &all = remainders.emplace_back(domain);
    for (auto &candidates : llvm::make_second_range(llvm::reverse(byLevel)))
      llvm::append_range(all.candidates, llvm::make_pointer_range(candidates));
  }

  void run(Effort effort, Dependences &found) {
    for (int budget = static_cast<int>(effort); !remainders.empty();
         remainders.pop_front()) {
      Remainder &remainder = remainders.front();
      auto isPossible = [&](const Candidate *candidate) {
        return nest.admits(remainder.iterations, candidate->meeting);
      };
      Candidates &candidates = remainder.candidates;
      candidates.erase(candidates.begin(),
                       llvm::find_if(candidates, isPossible));
      if (candidates.empty())
        continue;
      if (budget-- > 0) {
        found.push_back(takeLeast(remainder));
        continue;
      }
      for (const Candidate *candidate :
           llvm::make_filter_range(candidates, isPossible))
        found.push_back({candidate->source, &sink,
                         join(remainder.iterations, candidate->meeting),
                         std::nullopt});
    }
  }

private:
  /// The least that `poly` is where `facts` hold, which is at least `low`.
  int64_t findMinimum(const Facts &facts, const Poly &poly, int64_t low) {
    auto isAbove = [&](int64_t value) {
      return !nest.admits(facts, {value - poly});
    };
    int64_t high = low;
    for (int64_t stride = 1; isAbove(high); stride *= 2) {
      low = high + 1;
      high += stride;
    }
    while (low < high) {
      int64_t middle = std::midpoint(low, high);
      isAbove(middle) ? low = middle + 1 : high = middle;
    }
    return low;
  }

  /// Keeps the rivals that can have the least component along `loop`, and
  /// returns that.
  Poly narrow(const Loop &loop, SmallVectorImpl<Dependence> &rivals) {
    auto ranges = llvm::map_to_vector(rivals, [&](const Dependence &rival) {
      return nest.getRange(rival.instances, loop.distance);
    });
    bool wraps = llvm::any_of(ranges, [&](const Interval &range) {
      return range.low < -kMaxSpread &&
             (range.low == INT64_MIN || (!loop.count.getConstant() &&
                                         range.high > range.low + kMaxSpread));
    });
    Poly base = wraps ? -loop.count : 0;
    SmallVector<int64_t> minima;
    for (auto [rival, range] : llvm::zip_equal(rivals, ranges))
      minima.push_back(findMinimum(rival.instances, loop.distance - base,
                                   wraps ? 1 : range.low));
    int64_t least = *llvm::min_element(minima);
    for (size_t position : llvm::reverse(llvm::seq(minima.size()))) {
      if (minima[position] == least)
        addEquality(rivals[position].instances, loop.distance, base + least);
      else
        rivals.erase(rivals.begin() + position);
    }
    return base + least;
  }

  /// Takes the iterations with the least distance out of `remainder`.
  Dependence takeLeast(const Remainder &remainder) {
    const Candidate *first = remainder.candidates.front();
    Dependences rivals;
    for (const Candidate *candidate : remainder.candidates)
      if (candidate == first ||
          (candidate->level == first->level &&
           nest.admits(remainder.iterations, candidate->meeting)))
        rivals.push_back({candidate->source, &sink,
                          join(remainder.iterations, candidate->meeting),
                          std::nullopt});
    Polys distance(first->level);
    for (const Loop &loop : llvm::drop_begin(nest.loops, first->level))
      distance.push_back(narrow(loop, rivals));

    const ElementAccess *source = rivals.front().source;
    Facts meeting = nest.getMeeting(*source, sink, distance);
    if (first->level < distance.size())
      meeting.push_back(distance[first->level] - 1);
    for (Facts &rest : nest.subtract(remainder.iterations, meeting))
      remainders.push_back({std::move(rest), remainder.candidates});
    Facts instances = join(remainder.iterations, meeting);
    for (auto [loop, component] : llvm::zip_equal(nest.loops, distance))
      addEquality(instances, loop.distance, component);
    return {source, &sink, instances, distance};
  }

  Nest &nest;
  const ElementAccess &sink;
  std::map<unsigned, SmallVector<Candidate, 0>> byLevel;
  std::deque<Remainder> remainders;
};
} // namespace

Dependences systolic::findReuse(Nest &nest, const Array &array, Effort effort) {
  Dependences found;
  for (const ElementAccess &sink : array.accesses)
    if (!sink.isWrite)
      NearestSearch(nest, array, sink, /*fromWrites=*/false).run(effort, found);
  return found;
}

Dependences systolic::findDependences(Nest &nest, const Array &array,
                                      Effort effort) {
  if (!array.isWritten)
    return findReuse(nest, array, effort);
  Dependences found;
  for (const ElementAccess &sink : array.accesses) {
    NearestSearch(nest, array, sink, /*fromWrites=*/true).run(effort, found);
    if (sink.isWrite)
      NearestSearch(nest, array, sink, /*fromWrites=*/false).run(effort, found);
  }
  return found;
}

std::string systolic::formatDistance(const Nest &nest,
                                     ArrayRef<Poly> distance) {
  SmallVector<std::string> components;
  for (auto [loop, component] : llvm::zip_equal(nest.loops, distance))
    components.push_back(
        component.getConstant()
            ? std::to_string(*component.getConstant())
            : std::to_string((component + loop.count).getConstantTerm()) +
                  " - n");
  return "(" + llvm::join(components, ", ") + ")";
}
