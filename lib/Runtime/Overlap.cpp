//===- Overlap.cpp - Whether strided arrays share memory ------------------===//
//
// Both questions become: has sum(stride[i] * x[i]) = target a solution with
// 0 <= x[i] <= last[i]? A search from the largest stride down tries only the
// values whose remainder the smaller strides can reach and divide.
//
//===----------------------------------------------------------------------===//

#include "Overlap.h"

#include "Span.h"

#include <cstdlib>
#include <utility>

namespace croq::runtime {
namespace {

__extension__ using Wide = __int128;

struct Term {
  int64_t stride;
  int64_t last;
};

/// Terms in order of increasing stride.
class Terms {
public:
  void add(int64_t stride, int64_t last) {
    if (stride == 0 || last == 0)
      return;
    int position = count++;
    for (; position > 0 && terms[position - 1].stride > stride; --position)
      terms[position] = terms[position - 1];
    terms[position] = {stride, last};
  }

  void addDimensions(const CroqSpan &span, int64_t scale) {
    for (int dim = 0; dim < span.rank; ++dim)
      if (span.shape[dim] > 1)
        add(std::abs(span.strides[dim]) * scale, span.shape[dim] - 1);
  }

  int size() const { return count; }
  const Term &operator[](int index) const { return terms[index]; }

  static constexpr int capacity = 2 * CROQ_MAX_RANK + 1;

private:
  std::array<Term, capacity> terms;
  int count = 0;
};

/// Returns gcd(a, b), and an x with a * x = gcd (mod b).
std::pair<Wide, Wide> solveBezout(Wide a, Wide b) {
  Wide x = 1, nextX = 0;
  while (b != 0) {
    Wide quotient = a / b;
    a = std::exchange(b, a - quotient * b);
    x = std::exchange(nextX, x - quotient * nextX);
  }
  return {a, x};
}

class Solver {
public:
  explicit Solver(const Terms &terms) {
    for (int i = 0; i < terms.size(); ++i)
      addLevel(terms[i]);
  }

  Overlap solve(Wide target) {
    if (count == 0)
      return target == 0 ? Overlap::Yes : Overlap::No;
    const Level &top = levels[count - 1];
    if (target < 0 || target > top.reach || target % top.divisor != 0)
      return Overlap::No;
    return search(count - 1, target);
  }

private:
  struct Level {
    Wide stride, last;
    /// The largest sum, and the gcd, of this level and those below.
    Wide reach, divisor;
    /// stride * inverse = divisor, modulo the divisor of the level below.
    Wide inverse;
  };

  void addLevel(const Term &term) {
    Wide reach = Wide{term.stride} * term.last;
    if (count == 0) {
      levels[count++] = {term.stride, term.last, reach, term.stride, 1};
      return;
    }
    Level &below = levels[count - 1];
    // A stride that continues the run of the one below only lengthens it.
    if (term.stride % below.stride == 0 &&
        term.stride / below.stride <= below.last + 1) {
      below.last += reach / below.stride;
      below.reach += reach;
      return;
    }
    auto [divisor, inverse] = solveBezout(term.stride, below.divisor);
    levels[count++] = {term.stride, term.last, below.reach + reach, divisor,
                       inverse};
  }

  /// `target` is within the level's reach, and a multiple of its divisor.
  Overlap search(int index, Wide target) {
    if (index == 0)
      return Overlap::Yes;
    const Level &level = levels[index], &below = levels[index - 1];
    Wide first = std::max<Wide>(0, (target - below.reach + level.stride - 1) /
                                       level.stride);
    Wide last = std::min(level.last, target / level.stride);
    Wide step = below.divisor / level.divisor;
    Wide residue = target / level.divisor % step * level.inverse;
    first += ((residue - first) % step + step) % step;
    for (Wide x = first; x <= last; x += step) {
      if (--budget < 0)
        return Overlap::Undecided;
      Overlap answer = search(index - 1, target - x * level.stride);
      if (answer != Overlap::No)
        return answer;
    }
    return Overlap::No;
  }

  std::array<Level, Terms::capacity> levels;
  int count = 0;
  int64_t budget = 1 << 21;
};

/// The addresses of the first and the last byte.
std::pair<Wide, Wide> getByteRange(const CroqSpan &span) {
  int64_t before = 0, after = 0;
  for (int dim = 0; dim < span.rank; ++dim) {
    int64_t reach = (span.shape[dim] - 1) * span.strides[dim];
    (reach < 0 ? before : after) += reach;
  }
  Wide origin = getAddress(span.data), bytes = getElementBytes(span);
  return {origin + before * bytes, origin + (after + 1) * bytes - 1};
}

} // namespace

Overlap findOverlap(const CroqSpan &a, const CroqSpan &b) {
  if (isEmpty(a) || isEmpty(b))
    return Overlap::No;
  auto [firstOfA, lastOfA] = getByteRange(a);
  auto [firstOfB, lastOfB] = getByteRange(b);
  if (lastOfA < firstOfB || lastOfB < firstOfA)
    return Overlap::No;

  // Walk up from the first byte of a and down from the last byte of b.
  Terms terms;
  terms.addDimensions(a, getElementBytes(a));
  terms.addDimensions(b, getElementBytes(b));
  terms.add(1, getElementBytes(a) + getElementBytes(b) - 2);
  return Solver(terms).solve(lastOfB - firstOfA);
}

Overlap findSelfOverlap(const CroqSpan &span) {
  if (isEmpty(span))
    return Overlap::No;
  for (int dim = 0; dim < span.rank; ++dim)
    if (span.shape[dim] > 1 && span.strides[dim] == 0)
      return Overlap::Yes;

  Terms dims;
  dims.addDimensions(span, 1);
  // Let `top` be the largest stride in which the two indices differ. A step of
  // 1 to `last` there must be undone by steps of -last to last below it.
  int64_t reach = 0;
  for (int top = 0; top < dims.size(); ++top) {
    if (dims[top].stride <= reach) {
      Terms terms;
      for (int below = 0; below < top; ++below)
        terms.add(dims[below].stride, 2 * dims[below].last);
      terms.add(dims[top].stride, dims[top].last - 1);
      Overlap answer = Solver(terms).solve(reach - dims[top].stride);
      if (answer != Overlap::No)
        return answer;
    }
    reach += dims[top].stride * dims[top].last;
  }
  return Overlap::No;
}

} // namespace croq::runtime
