"""Parallel levels, loops, branches, and what block-level statements mean."""

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
__co__ void one_level(global s32 [4, 8] a) {
  parallel t = {x, y} by [4, 8] a.at(t) = x * 10 + y;
}
__co__ void two_levels(global s32 [2, 3, 4, 5] a) {
  parallel {x, y, z} by [2, 3, 4], t by 5 a.at(x, y, z, t) = x # y # z # t;
}
__co__ void three_levels(global s32 [2, 6, 32] a) {
  parallel b by 2, {g, h} by [2, 3], {s, t} by [4, 8]
    a.at(b, g # h, s # t) = b # g # h # s # t;
}
__co__ void once_per_level(global s32 [B] blocks, global s32 [B, 3] groups,
                           global s32 [B, 96] threads) {
  parallel b by B : block {
    blocks.at(b) += 1;
    parallel g by 3 : group {
      groups.at(b, g) += blocks.at(b);
      parallel t by 32 : thread threads.at(b, g # t) += groups.at(b, g);
      groups.at(b, g) += threads.at(b, g * 32 + 31);
    }
    blocks.at(b) += groups.at(b, 2);
  }
}
__co__ void own_scalars(global s32 [64] a) {
  parallel by 1 : block {
    mutable int own = 5;
    local s32 [2] pair {1};
    own += 1;
    pair.at(1) += 2;
    parallel t by 64 : thread {
      own += t;
      pair.at(0) += t;
    }
    parallel t by 64 : thread a.at(t) = own * 1000 + pair.at(0) * 10 + pair.at(1);
  }
}
__co__ void tree_sum(global s32 [B, 128] a, global s32 [B] sums) {
  parallel b by B : block {
    f = dma.copy a.subspan(1, 128).at(b, 0).sqz() => shared;
    mutable int reach = 64;
    while (reach > 0) {
      parallel t by 64 : thread
        if (t < reach) f.data.at(t) += f.data.at(t + reach);
      reach /= 2;
    }
    sums.at(b) = f.data.at(0);
  }
}
__co__ void mirror(global s32 [B, N] a) {
  parallel b by B : block {
    shared s32 [N] row;
    parallel t by N : thread row.at(t) = a.at(b, t);
    parallel t by N : thread a.at(b, t) = row.at(N - 1 - t);
  }
}
__co__ void barriers(global s32 [2, 64] a) {
  parallel by 1 : block {
    shared s32 [64] s;
    parallel g by 2 : group, t by 32 : thread {
      s.at(g # t) = a.at(0, g # t);
      sync.barrier : group;
      a.at(0, g # t) = s.at(g * 32 + 31 - t);
      sync.barrier : block;
      a.at(1, g # t) = s.at(63 - g # t);
    }
  }
}
__co__ void masked(global s32 [96] a, int limit) {
  parallel by 1 : block {
    shared s32 [96] s {0};
    parallel t by 96 : thread {
      inthreads (t < 40) s.at(t) = t;
      inthreads (t >= 32 && t % 2 == 0) {
        s.at(t) += 100;
        inthreads (t < limit) s.at(t) += 1000;
      }
      a.at(t) = s.at(95 - t);
    }
  }
}
__co__ void ranges(global s32 [5, N] a, int stride) {
  parallel by 1 {
    with k in N {
      foreach k(1:-1:2) a.at(0, k) = k;
      foreach k(2::) a.at(1, k) = k;
      foreach k(::stride) a.at(2, k) = k;
      a.at(3, k) = #k;
      a.at(3, k(-1)) = #(k #+ 2);
    }
    foreach k in N : unroll(4) a.at(4, k) = k * k;
  }
}
__co__ void loop_order(global s32 [2, 3, 4] a) {
  parallel by 1 {
    s32 next = 0;
    with t = {x, y} in [2, 3], z in 4
      foreach z, t {
        a.at(t, z) = next;
        next += 1;
      }
  }
}
__co__ void collatz(global s32 [N] a) {
  parallel b by cdiv(N, 32), t by 32
    if (b # t < N && a.at(b # t) > 0) {
      n = a.at(b # t);
      s32 steps = 0;
      while (n != 1) {
        if (n % 2 == 0) n /= 2;
        else n = 3 * n + 1;
        steps += 1;
      }
      a.at(b # t) = steps;
    } else if (b # t < N) {
      a.at(b # t) = -1;
    }
}
__co__ void triangle(global s32 [N, N] a) {
  parallel t by N
    foreach j in t + 1 a.at(t, j) = t - j;
}
__co__ void grid(global s32 [1] a, int x, int y, int threads) {
  parallel {i, j} by [x, y] : block, t by threads : thread
    if (i == x - 1 && j == y - 1 && t == threads - 1) a.at(0) = i # j # t;
}
"""

WARPGROUPS = """
__co__ void warpgroups(global s32 [3] groups, global s32 [3, 128] threads) {
  parallel by 1 : block {
    shared s32 [3, 128] s;
    parallel g by 3 : group-4 {
      groups.at(g) += g;
      parallel t by 128 : thread {
        s.at(g, t) = groups.at(g) + t;
        sync.barrier : group-4;
        threads.at(g, t) = s.at(g, 127 - t);
      }
    }
  }
}
"""


@pytest.fixture
def kernels(build, arch):
    return build(SOURCE, arch=arch)


def test_levels_follow_from_the_depth(kernels):
    a, b, c = blank(4, 8), blank(2, 3, 4, 5), blank(2, 6, 32)
    kernels.one_level(a)
    assert_array_equal(a, np.c_[:4] * 10 + np.r_[:8])
    kernels.two_levels(b)
    assert_array_equal(b.ravel(), np.arange(b.size))
    kernels.three_levels(c)
    assert_array_equal(c.ravel(), np.arange(c.size))


def test_a_store_happens_once_at_its_level_and_in_order(kernels):
    blocks, groups, threads = numbers(2), numbers(2, 3), numbers(2, 96)
    group_values = groups + blocks[:, None] + 1
    thread_values = threads + group_values.repeat(32, 1)
    group_values += thread_values[:, 31::32]
    block_values = blocks + 1 + group_values[:, 2]
    kernels.once_per_level(blocks, groups, threads)
    assert_array_equal(threads, thread_values)
    assert_array_equal(groups, group_values)
    assert_array_equal(blocks, block_values)


def test_warpgroups(build):
    groups, threads = numbers(3), blank(3, 128)
    build(WARPGROUPS).warpgroups(groups, threads)
    assert_array_equal(groups, numbers(3) + np.r_[:3])
    assert_array_equal(threads, groups[:, None] + np.r_[127:-1:-1])


def test_scalars_and_local_data_exist_in_each_thread(kernels):
    a, t = blank(64), np.arange(64)
    kernels.own_scalars(a)
    assert_array_equal(a, (6 + t) * 1000 + (1 + t) * 10 + 3)


def test_levels_in_a_while_loop_take_effect_in_order(kernels):
    a, sums = numbers(3, 128), blank(3)
    kernels.tree_sum(a, sums)
    assert_array_equal(sums, a.sum(1))


@pytest.mark.parametrize("threads", [0, 1, 33, 1024])
def test_run_time_thread_count_and_buffer_size(kernels, threads):
    a = numbers(2, threads)
    kernels.mirror(a)
    assert_array_equal(a, numbers(2, threads)[:, ::-1])


def test_too_many_threads(kernels):
    with pytest.raises(croq.Error, match="at most 1024 threads, but this one needs 1025"):
        kernels.mirror(numbers(1, 1025))


def test_explicit_barriers(kernels):
    a, row = numbers(2, 64), numbers(2, 64)[0]
    kernels.barriers(a)
    assert_array_equal(a, [row.reshape(2, 32)[:, ::-1].ravel(), row[::-1]])


def test_inthreads(kernels):
    a, t = blank(96), np.arange(96)
    kernels.masked(a, 50)
    inner = np.where((t >= 32) & (t % 2 == 0), 100 + 1000 * (t < 50), 0)
    assert_array_equal(a[::-1], np.where(t < 40, t, 0) + inner)


@pytest.mark.parametrize(("size", "stride"), [(10, 3), (9, 1), (2, 5)])
def test_ranges_and_strides(kernels, size, stride):
    a, expected, k = blank(5, size), blank(5, size), np.arange(size)
    kernels.ranges(a, stride)
    for row, part in enumerate([np.s_[1:-1:2], np.s_[2:], np.s_[::stride]]):
        expected[row, part] = k[part]
    expected[3, [0, -1]] = size, size + 2
    expected[4] = k * k
    assert_array_equal(a, expected)


def test_a_step_must_be_positive(kernels):
    with pytest.raises(croq.Error, match="must be positive, but is 0"):
        kernels.ranges(blank(5, 4), 0)


def test_the_last_index_is_innermost(kernels):
    a = blank(2, 3, 4)
    kernels.loop_order(a)
    assert_array_equal(a, np.arange(24).reshape(4, 2, 3).transpose(1, 2, 0))


def test_threads_that_part_ways(kernels):
    a = np.int32([1, 2, 3, 27, 0, 97, -4] * 6)
    kernels.collatz(a)
    assert a.tolist() == [0, 1, 7, 111, -1, 118, -1] * 6
    b = blank(35, 35)
    kernels.triangle(b)
    distance = np.c_[:35] - np.r_[:35]
    assert_array_equal(b, np.where(distance >= 0, distance, 111))


@pytest.mark.parametrize(
    ("counts", "last"), [((2, 3, 5), 29), ((0, 3, 5), 111), ((2, 0, 5), 111), ((2, 3, 0), 111)]
)
def test_empty_launches_do_nothing(kernels, counts, last):
    a = blank(1)
    kernels.grid(a, *counts)
    assert a[0] == last


@pytest.mark.parametrize(
    ("counts", "message"),
    [((-1, 1, 1), "-1"), ((1, 1, -2), "cannot have -2 instances"), ((1, 65536, 1), "65535")],
)
def test_impossible_launches(kernels, counts, message):
    with pytest.raises(croq.Error, match=message):
        kernels.grid(blank(1), *counts)
