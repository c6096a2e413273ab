"""Events, between regions that run side by side."""

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
__co__ void ring(global s32 [N] a, global s32 [N] b) {
  parallel by 1 : block {
    shared event full[3], empty[3] = ready;
    shared s32 [64] slots[3];
    parallel g by 3 : group, t by 32 : thread {
      inthreads.async (g == 0)
        foreach k in cdiv(N, 64) {
          wait empty.at(k);
          f = dma.copy.async a.subspan(64).at(k) => slots[k % 3];
          wait f;
          trigger full.at(k);
        }
      inthreads.async (g > 0)
        foreach k in cdiv(N, 64) {
          wait full.at(k);
          i = (g - 1) * 32 + t;
          b.subspan(64).at(k).at(i) = slots[k % 3].at(i) + slots[k % 3].at(63 - i) * 100;
          trigger empty.at(k);
        }
    }
  }
}
__co__ void rally(global s32 [1] a, int rounds) {
  parallel by 1 : block {
    shared event ping = ready, pong;
    shared s32 [1] ball {1};
    parallel t by 40 : thread {
      inthreads.async (t == 3)
        foreach k in rounds { wait ping; ball.at(0) *= 2; trigger pong; }
      inthreads.async (t == 37)
        foreach k in rounds { wait pong; ball.at(0) += k; trigger ping; }
    }
    a.at(0) = ball.at(0);
  }
}
__co__ void slots(global s32 [N] a, global s32 [N] b) {
  parallel by 1 : block {
    shared event full[2], empty[2] = ready;
    shared s32 [2] cell;
    parallel g by 2 : group {
      inthreads.async (g == 0)
        foreach k in N { wait empty[k % 2]; cell.at(k % 2) = a.at(k); trigger full[k % 2]; }
      inthreads.async (g == 1)
        foreach k in N { wait full[k % 2]; b.at(k) = cell.at(k % 2); trigger empty[k % 2]; }
    }
  }
}
__co__ void gathered(global s32 [3, 32] a, global s32 [32] b) {
  parallel by 1 : block {
    shared event done[3];
    shared s32 [3, 32] s;
    parallel g by 4 : group, t by 32 : thread {
      inthreads.async (g < 3) { s.at(g, t) = a.at(g, 31 - t); trigger done[g]; }
      inthreads.async (g == 3) { wait done; b.at(t) = s.at(0, t) + s.at(1, t) + s.at(2, t); }
    }
  }
}
__co__ void counted(global s32 [64] a, global s32 [1] b) {
  parallel by 1 : block {
    shared event<2> found;
    shared s32 [2] where_;
    parallel t by 96 : thread {
      inthreads.async (t < 64)
        if (a.at(t) < 0) { where_.at(t / 32) = t; trigger found; }
      inthreads.async (t == 64) { wait found; b.at(0) = where_.at(0) * 100 + where_.at(1); }
    }
  }
}
__co__ void everyone(global s32 [N] a) {
  parallel by 1 : block {
    shared event stored;
    shared s32 [N] s;
    parallel t by N : thread {
      s.at(t) = a.at(t);
      trigger stored;
      wait stored;
      a.at(t) = s.at(N - 1 - t);
    }
  }
}
__co__ void starved(global s32 [1] a) {
  parallel by 1 : block {
    shared event<33> never;
    parallel t by 32 : thread { trigger never; if (a.at(0) == t) trigger never; wait never; }
  }
}
"""

LOADED = """
__co__ void prefetched(global s32 [N] a, global s32 [N] b) {
  parallel by 1 : block {
    shared event full[2];
    shared s32 [64] slots[2];
    first = tma.load.async a.subspan(64).at(0) => slots[0];
    trigger full.at(0) after first;
    foreach k in cdiv(N, 64) {
      if (k + 1 < cdiv(N, 64)) {
        tma.copy.async<full[(k + 1) % 2]> a.subspan(64).at(k + 1) => slots[(k + 1) % 2];
        trigger full[(k + 1) % 2];
      }
      wait full.at(k);
      parallel t by 64 : thread b.subspan(64).at(k).at(t) = slots[k % 2].at(t) + k;
    }
  }
}
"""


@pytest.fixture(params=[None, 1, 2], ids=["late", "seed1", "seed2"])
def seed(request):
    return request.param


@pytest.fixture
def kernels(build, arch, seed):
    return build(SOURCE, arch=arch, seed=seed)


@pytest.mark.parametrize("size", [0, 64, 650])
def test_a_ring_between_groups(kernels, size):
    a, b = numbers(size), blank(size)
    kernels.ring(a, b)
    mirrored = np.pad(a, (0, -size % 64)).reshape(-1, 64)[:, ::-1].ravel()
    assert_array_equal(b, a + 100 * mirrored[:size])


def test_two_threads_take_turns(kernels):
    a, ball = blank(1), 1
    kernels.rally(a, 7)
    for k in range(7):
        ball = 2 * ball + k
    assert a[0] == ball


def test_each_slot_counts_its_own_generations(kernels):
    a, b = numbers(7), blank(7)
    kernels.slots(a, b)
    assert_array_equal(b, a)


def test_an_array_stands_for_all_its_events(kernels):
    a, b = numbers(3, 32), blank(32)
    kernels.gathered(a, b)
    assert_array_equal(b, a.sum(0)[::-1])


def test_a_stated_number_of_arrivals(kernels):
    a, b = numbers(64), blank(1)
    a[[5, 40]] = -1
    kernels.counted(a, b)
    assert b[0] == 540


def test_a_run_time_number_of_arrivals(kernels):
    a = numbers(70)
    kernels.everyone(a)
    assert_array_equal(a, numbers(70)[::-1])


@pytest.mark.simulator_only
def test_a_deadlock_is_an_error(build, arch):
    with pytest.raises(croq.Error, match="deadlock"):
        build(SOURCE, arch=arch).starved(blank(1))


@pytest.mark.parametrize("size", [64, 300])
def test_loads_that_complete_an_event(build, seed, size):
    a, b = numbers(size), blank(size)
    build(LOADED, seed=seed).prefetched(a, b)
    assert_array_equal(b, a + np.arange(size) // 64)
