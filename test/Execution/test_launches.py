"""Streams, cooperative launches and launch attributes."""

import re

import numpy as np
import pytest

import croq

GRID = """
// Each round, a row becomes the sum of itself and the next one.
__co__ void smooth(global s32 [B, 40] a, int rounds) {
  parallel b by B : block<cooperative> {
    foreach r in rounds {
      next = dma.copy a.subspan(1, 40).at((b + 1) % B, 0) => shared;
#ifndef NO_FIRST
      sync.barrier : block;
#endif
      parallel t by 40 : thread
        a.at(b, t) += next.data.at(0, t);
#ifndef NO_SECOND
      sync.barrier : device;
#endif
    }
  }
}

__co__ s32 [2, 3] mirror() {
  s32 [2, 3] first, second;
  parallel {x, y} by [2, 3] : block<cooperative> {
    first.at(x, y) = 10 * x + y;
    sync.barrier : block;
    second.at(x, y) = first.at(1 - x, 2 - y);
  }
  return second;
}

__co__ void uneven(global s32 [2] arrives) {
  parallel b by 2 : block<cooperative>
    if (arrives.at(b) != 0) sync.barrier : block;
}
"""

STREAMS = """
__co__ void chain(stream s0, stream s1, s32 [N] a, s32 [N] b) {
  parallel.async<s0> p by N : block a.at(p) += 1;
  parallel.async<s1> p by N : block b.at(p) *= 2;
  parallel<s0> p by N : block a.at(p) += b.at(p);
  b.at(0) = a.at(N - 1);
}
"""


def smoothed(a, rounds):
    for _ in range(rounds):
        a = a + np.roll(a, -1, axis=0)
    return a


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("blocks", [1, 2, 37])
def test_blocks_exchange_data_across_grid_barriers(build, arch, blocks, seed):
    a = np.random.default_rng(0).integers(-9, 9, (blocks, 40), np.int32)
    expected = smoothed(a, 5)
    build(GRID, arch, seed=seed).smooth(a, 5)
    np.testing.assert_array_equal(a, expected)


def test_a_grid_of_single_threads_in_two_dimensions(build):
    assert build(GRID).mirror().tolist() == [[12, 11, 10], [2, 1, 0]]


def test_clusters_and_tma_see_what_other_blocks_stored(build):
    kernels = build("""
    __co__ void turn(global f32 [4, 64] a, global f32 [4, 64] out) {
      [[launch_bounds(64, 1, 2)]]
      parallel c by 2 : cluster, b by 4 : block<cooperative> {
        parallel t by 64 : thread a.at(b, t) = b * 100 + t;
        sync.barrier : block;
        row = tma.copy a.subspan(1, 64).at(3 - b, 0) => shared;
        dma.copy row.data => out.subspan(1, 64).at(b, 0);
      }
    }""")
    a, out = np.zeros((2, 4, 64), np.float32)
    kernels.turn(a, out)
    np.testing.assert_array_equal(out, np.add.outer([300, 200, 100, 0], np.arange(64)))


@pytest.mark.simulator_only
@pytest.mark.parametrize("missing", ["NO_FIRST", "NO_SECOND"])
def test_a_missing_grid_barrier_is_a_race(build, missing):
    with pytest.raises(croq.Error, match="race: "):
        build(GRID, defines={missing: 1}).smooth(np.ones((3, 40), np.int32), 3)


@pytest.mark.simulator_only
def test_a_block_that_skips_a_grid_barrier_is_a_deadlock(build):
    with pytest.raises(croq.Error, match=r"block \(1, 0, 0\): deadlock"):
        build(GRID).uneven(np.array([0, 1], np.int32))


def test_more_blocks_than_run_at_once_are_refused(build):
    with pytest.raises(croq.Error, match="at once"):
        build(GRID).smooth(np.ones((20000, 40), np.int32), 1)


def test_launches_on_streams_keep_their_order(build):
    a, b = np.arange(5, dtype=np.int32), np.arange(10, 15, dtype=np.int32)
    build(STREAMS).chain(None, 0, a, b)
    assert (a.tolist(), b.tolist()) == ([21, 24, 27, 30, 33], [33, 22, 24, 26, 28])


def test_attributes_reach_the_ptx_and_bound_the_threads(build):
    kernels = build("""
    __co__ void picked(global f32 [4096] a, global f32 [4096] b) {
      [[launch_bounds(96, 3)]] [[maxnreg(40)]]
      parallel by 1 : block dma.copy a => b;
    }
    __co__ void given(global s32 [N] a) {
      [[launch_bounds(128)]]
      parallel by 1 : block, t by N : thread a.at(t) = t;
    }""")
    directives = re.findall(r"^\.((?:max|min|req)n\w+ \d+)", kernels.ptx, re.MULTILINE)
    assert set(directives) == {"reqntid 64", "minnctapersm 3", "maxnreg 40", "maxntid 128"}
    a, b = np.arange(4096, dtype=np.float32), np.zeros(4096, np.float32)
    kernels.picked(a, b)
    np.testing.assert_array_equal(a, b)
    counts = np.zeros(129, np.int32)
    kernels.given(counts[:128])
    np.testing.assert_array_equal(counts[:128], np.arange(128))
    with pytest.raises(ValueError, match="allow 128 threads, but a block has 129"):
        kernels.given(counts)
