"""break, continue, yield and early returns."""

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

SOURCE = """
__co__ void scan_rows(global s32 [T, N] a, global s32 [T] sums) {
  parallel t by T {
    mutable int sum = 0;
    foreach i in N {
      if (a.at(t, i) > 90) break;
      if (a.at(t, i) % 2 == 1) continue;
      sum += a.at(t, i);
    }
    sums.at(t) = sum;
  }
}
__co__ void innermost(global s32 [5, 6] a) {
  parallel by 1 : block
    foreach {i, j} in [5, 6] {
      if (j > i) break;
      a.at(i, j) = i # j;
    }
}
__co__ void buried(global s32 [T] steps) {
  parallel t by T {
    mutable int n = t + 1, count = 0;
    while (true) {
      if (n % 2 == 1) {
        if (n == 1) { count += 1000; break; }
        n = 3 * n + 1;
        count++;
        with unused in 2 { if (n > 40) continue; }
        count += 100;
      } else {
        n /= 2;
      }
    }
    steps.at(t) = count;
  }
}
__co__ s64 ends_at_once(s64 stop, global s64 [1] out) {
  parallel by 1 : block {
    shared s64 [32] s {0};
    foreach i in 1 << 40 {
      if (i == stop) break;
      parallel t by 32 : thread s.at(t) += i;
      out.at(0) = s.at(31);
    }
  }
  mutable s64 last = 0;
  foreach i in 1 << 50 {
    last = i;
    if (i >= stop) break;
  }
  return last;
}
__co__ void until_zero(global s32 [R, 64] a, global s32 [R, 64] b) {
  parallel by 1 : block
    foreach r in R {
      f = dma.copy.async a.subspan(1, 64).at(r, 0) => shared;
      if (a.at(r, 0) == 0) { wait f; break; }
      if (a.at(r, 0) == 1) continue;
      wait f;
      parallel t by 64 : thread b.at(r, t) = f.data.at(0, 63 - t);
    }
}
__co__ void guard(global s32 [N] a) {
  parallel b by cdiv(N, 64), t by 64 {
    if (b # t >= N) yield;
    a.at(b # t) += 1;
  }
}
__co__ void some_leave(global s32 [B, 64] a, global s32 [B, 64] b) {
  parallel p by B : block {
    if (p == 1) yield;
    shared s32 [64] s;
    parallel t by 64 : thread {
      s.at(t) = a.at(p, t);
      foreach i in 3 if (a.at(p, t) % 7 == i) yield;
    }
    parallel t by 64 : thread b.at(p, t) = s.at(63 - t);
  }
}
__co__ void warps_leave(global s32 [64] a) {
  parallel t by 128 {
    shared s32 [64] s;
    if (t >= 64) yield;
    s.at(t) = a.at(t);
    sync.barrier : block;
    a.at(t) = s.at(63 - t);
  }
}
__co__ void in_cluster(global s32 [4, 32] a) {
  parallel c by 2 : cluster, b by 4 : block {
    mutable int x = 1;
    x += b;
    if (b == 2) yield;
    shared event e;
    parallel t by 32 : thread { trigger e; wait e; a.at(b, t) = x; }
  }
}
__co__ void stolen_tiles(global f16 [M, K] a, global f16 [N, K] b, global f32 [M, N] c) {
  global s32 next;
  parallel by 2 : block while (true) {
    int tile = __atomic_add(next, 1), columns = cdiv(N, 64);
    if (tile >= cdiv(M, 64) * columns) break;
    acc = mma.fill 0;
    foreach k in cdiv(K, 64) : pipeline(3) {
      ta = dma.copy a.subspan(64, 64).at(tile / columns, k) => shared;
      tb = dma.copy b.subspan(64, 64).at(tile % columns, k) => shared;
      mma.row.row acc, ta.data, tb.data;
    }
    mma.store acc, c.subspan(64, 64).at(tile / columns, tile % columns);
  }
}
__co__ void inside_pipeline(global s32 [R, 64] a, global s32 [R, 64] w, global s32 [R, 64] b) {
  global s32 count;
  parallel by 1 : block {
    now = dma.copy.async w.subspan(1, 64).at(0, 0) => shared;
    next = dma.any;
    foreach r in R : pipeline(3) {
      f = dma.copy a.subspan(1, 64).at(r, 0) => shared;
      next = dma.copy.async w.subspan(1, 64).at(r + 1, 0) => shared;
      wait now;
      int n = __atomic_add(count, 1);
      parallel t by 64 : thread foreach j in 4 {
        if (j > t) break;
        b.at(r, t) = f.at(0, 63 - t) * now.at(0, 63 - t) + n + j;
      }
      swap now, next;
    }
  }
}
__co__ int find(s32 [M, N] a, int wanted) {
  foreach {i, j} in [M, N]
    if (a.at(i, j) == wanted) return i # j;
  return -1;
}
__co__ void maybe(global s32 [N] a, bool skip) {
  if (skip) return;
  parallel t by N a.at(t) = t;
}
__co__ auto one_buffer(int n) {
  s32 [4] out {7};
  if (n == 0) return out;
  parallel t by 4 out.at(t) = t * n;
  return out;
}
__co__ s32 [N] either(s32 [N] a, bool doubles) {
  if (!doubles) return a;
  s32 [N] out;
  parallel t by N out.at(t) = 2 * a.at(t);
  return out;
}
__co__ auto corner(s32 [M, N] a) { return a.view(2, 3).from(1, 1); }
"""


@pytest.fixture
def kernels(build):
    return build(SOURCE)


def test_each_thread_breaks_and_continues_by_itself(kernels):
    a, sums = numbers(45, 13), blank(45)
    kernels.scan_rows(a, sums)
    is_reached = np.cumsum(a > 90, axis=1) == 0
    assert_array_equal(sums, (a * is_reached * (a % 2 == 0)).sum(axis=1))


def test_break_ends_only_the_last_index(kernels):
    a = blank(5, 6)
    kernels.innermost(a)
    assert_array_equal(a, np.where(np.tri(5, 6), np.arange(30).reshape(5, 6), 111))


def test_jumps_deep_in_a_while_loop(kernels):
    def count(n):
        total = 1000
        while n != 1:
            if n % 2:
                n = 3 * n + 1
                total += 1 if n > 40 else 101
            else:
                n //= 2
        return total

    steps = blank(20)
    kernels.buried(steps)
    assert list(steps) == [count(n) for n in range(1, 21)]


def test_break_does_not_run_the_remaining_iterations(kernels):
    out = np.zeros(1, np.int64)
    assert kernels.ends_at_once(5, out) == 5
    assert out[0] == sum(range(5))


def test_a_jump_may_skip_a_wait(kernels):
    a, b = numbers(6, 64) + 1, blank(6, 64)
    a[1, 0], a[4, 0] = 1, 0
    kernels.until_zero(a, b)
    expected = blank(6, 64)
    expected[[0, 2, 3]] = a[[0, 2, 3], ::-1]
    assert_array_equal(b, expected)


def test_yield_guards_an_access(kernels):
    a = numbers(150)
    kernels.guard(a)
    assert_array_equal(a, numbers(150) + 1)


def test_threads_that_left_stay_out_of_later_levels(kernels):
    a, b = numbers(3, 64), blank(3, 64)
    kernels.some_leave(a, b)
    expected = np.where(a % 7 < 3, 111, a[:, ::-1])
    expected[1] = 111
    assert_array_equal(b, expected)


def test_a_barrier_joins_the_warps_that_remain(kernels):
    a = numbers(64)
    kernels.warps_leave(a)
    assert_array_equal(a, numbers(64)[::-1])


def test_variables_and_events_in_a_cluster_that_blocks_leave(kernels):
    a = blank(4, 32)
    kernels.in_cluster(a)
    assert_array_equal(a, np.repeat([[1], [2], [111], [4]], 32, axis=1))


def test_a_pipeline_in_a_loop_that_an_atomic_ends(kernels):
    a, b = (numbers(rows, 200, dtype=np.float16) for rows in (130, 72))
    c = blank(130, 72, dtype=np.float32)
    kernels.stolen_tiles(a, b, c)
    assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32).T)


@pytest.mark.parametrize("columns", [slice(64), slice(1, 65)])
def test_rotations_atomics_and_jumps_inside_a_pipeline(kernels, columns):
    a, w, b = numbers(7, 68)[:, columns], numbers(7, 64), blank(7, 64)
    kernels.inside_pipeline(a, w, b)
    assert_array_equal(b, (a * w)[:, ::-1] + np.arange(7)[:, None] + np.minimum(np.arange(64), 3))


def test_return_from_a_loop(kernels):
    a = np.arange(12, dtype=np.int32).reshape(3, 4) % 7
    assert [kernels.find(a, wanted) for wanted in (0, 5, 9)] == [0, 5, -1]


@pytest.mark.parametrize("flag", [False, True])
def test_early_returns(kernels, flag):
    a = blank(5)
    kernels.maybe(a, flag)
    assert_array_equal(a, blank(5) if flag else np.arange(5))
    assert_array_equal(kernels.one_buffer(3 * flag), np.arange(4) * 3 if flag else [7] * 4)
    assert_array_equal(kernels.either(numbers(9), flag), numbers(9) * (1 + flag))


def test_a_returned_view_is_a_copy(kernels):
    a = numbers(4, 6)
    assert_array_equal(kernels.corner(a), a[1:3, 1:4])


def test_levels_that_threads_may_skip_cannot_share_data(compile_error):
    message = compile_error("""
    __co__ void f(global s32 [64] a) {
      parallel by 1 : block {
        shared s32 [64] s;
        parallel t by 64 : thread if (a.at(t) == 0) yield;
        foreach k in 2 {
          parallel t by 64 : thread s.at(t) = a.at(t);
          parallel t by 64 : thread a.at(t) = s.at(63 - t);
        }
      }
    }""")
    assert "sure to reach it" in message
