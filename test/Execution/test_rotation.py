"""Future variables (`dma.any`, `swap`, `rotate`, `after`), `select` and arrays of fragments."""

import re

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

import croq

# Each kernel writes row r of `a`, reversed, to row r of `b`.
ROTATIONS = """
#define ROW(x, r) x.subspan(1, 64).at(r, 0)
#define MIRROR(f, r) parallel t by 64 : thread b.at(r, t) = f.at(0, 63 - t)
#define KERNEL(name) __co__ void name(global s32 [R, 64] a, global s32 [R, 64] b)

KERNEL(two) {
  parallel by 1 : block with r in R {
    now = LOAD.async ROW(a, 0) => shared;
    next = dma.any;
    foreach r(1:) {
      next = LOAD.async ROW(a, r) => shared;
      wait now;
      MIRROR(now, r - 1);
      swap(now, next);
    }
    wait now;
    MIRROR(now, R - 1);
  }
}
KERNEL(three) {
  parallel by 1 : block {
    f0 = LOAD.async ROW(a, 0) => shared;
    f1 = LOAD.async ROW(a, 1) => shared;
    f2 = dma.any;
    foreach r in R {
      f2 = LOAD.async ROW(a, r + 2) => shared;
      wait f0;
      MIRROR(f0, r);
      rotate f0, f1, f2;
    }
  }
}
KERNEL(conditional) {
  now = dma.any;
  next = dma.any;
  parallel by 1 : block foreach r in R + 1 {
    wait now;
    if (r > 0) MIRROR(now, r - 1);
    if (r < R) next = LOAD.async ROW(a, r) => shared;
    swap now, next;
  }
}
KERNEL(reassigned) {
  parallel by 1 : block {
    f = LOAD.async ROW(a, 0) => shared;
    foreach r in R {
      wait f;
      MIRROR(f, r);
      f = LOAD.async ROW(a, r + 1) => shared;
    }
  }
}
KERNEL(named_buffers) {
  parallel by 1 : block {
    shared s32 [1, 64] ring[2];
    now = LOAD.async ROW(a, 0) => ring[0];
    next = dma.any;
    foreach r in R {
      next = LOAD.async ROW(a, r + 1) => ring[(r + 1) % 2];
      wait now;
      MIRROR(now, r);
      swap now, next;
    }
  }
}
KERNEL(refilled) {
  parallel by 1 : block {
    shared s32 [1, 64] even, odd;
    now = LOAD.async ROW(a, 0) => even;
    next = LOAD.async ROW(a, 1) => odd;
    foreach r in R {
      wait now;
      MIRROR(now, r);
      now = LOAD.async ROW(a, r + 2) => now.data;
      swap now, next;
    }
  }
}
KERNEL(selected_buffers) {
  parallel by 1 : block {
    shared s32 [1, 64] even, odd;
    LOAD ROW(a, 0) => even;
    foreach r in R {
      f = LOAD.async ROW(a, r + 1) => select(r % 2, odd, even);
      MIRROR(select(r % 2, even, odd), r);
      wait f;
    }
  }
}
KERNEL(selected_futures) {
  parallel by 1 : block foreach r in R {
    f = LOAD.async ROW(a, r) => shared;
    g = LOAD.async ROW(a, R - 1 - r) => shared;
    chosen = select(r % 2, f, g);
    wait chosen;
    MIRROR(chosen, r % 2 == 0 ? r : R - 1 - r);
    other = select(r % 2, g, f);
    MIRROR(other, r % 2 == 0 ? R - 1 - r : r);
  }
}
KERNEL(last_wait_missing) {
  parallel by 1 : block with r in R {
    now = LOAD.async ROW(a, 0) => shared;
    next = dma.any;
    foreach r(1:) {
      next = LOAD.async ROW(a, r) => shared;
      wait now;
      MIRROR(now, r - 1);
      swap(now, next);
    }
    MIRROR(now, R - 1);
  }
}
KERNEL(exports) {
  parallel by 1 : block {
    shared s32 [1, 64] ring[2];
    older = dma.any;
    newer = dma.any;
    foreach r in R {
      wait older;
      parallel t by 64 : thread ring[r % 2].at(0, t) = a.at(r, 63 - t);
      older = LOAD.async ring[r % 2] => ROW(b, r);
      swap older, newer;
    }
  }
}
KERNEL(each_warp) {
  parallel by 1 : block, g by 2 : group {
    now = LOAD.async a.subspan(1, 32).at(0, g) => shared;
    next = dma.any;
    foreach r in R {
      next = LOAD.async a.subspan(1, 32).at(r + 1, g) => shared;
      wait now;
      parallel t by 32 : thread b.at(r, 63 - g # t) = now.at(0, t);
      swap now, next;
    }
  }
}
KERNEL(handed_over) {
  parallel r by R : block, g by 3 : group {
    f = dma.any;
    inthreads (g == 2) f = LOAD.async ROW(a, r) => shared;
    inthreads (g < 2) {
      wait f;
      parallel t by 32 : thread b.at(r, g # t) = f.at(0, 63 - g # t);
    }
  }
}
KERNEL(some_wait) {
  parallel r by R : block, g by 3 : group {
    f = dma.any;
    f = LOAD.async ROW(a, r) => shared;
    inthreads (g < 2) {
      wait f;
      parallel t by 32 : thread b.at(r, g # t) = f.at(0, 63 - g # t);
    }
  }
}
KERNEL(chained) {
  parallel r by R : block {
    f = LOAD.async ROW(a, r) => shared;
    g = dma.copy.async f.data => shared after f;
    wait f, g;
    MIRROR(g, r);
  }
}
"""


@pytest.mark.parametrize(
    ("load", "arch", "seed"),
    [("dma.copy", "sm_80", None), ("dma.copy", "sm_80", 1), ("tma.copy", "sm_90a", None)],
)
@pytest.mark.parametrize("name", re.findall(r"^KERNEL\((\w+)\)", ROTATIONS, re.MULTILINE))
def test_rotation(build, name, load, arch, seed):
    kernel = getattr(build(ROTATIONS, arch, {"LOAD": load}, seed=seed), name)
    for rows in (1, 2, 7):
        a, b = numbers(rows, 64), blank(rows, 64)
        kernel(a, b)
        assert_array_equal(b, a[:, ::-1])


@pytest.mark.parametrize(("name", "pending"), [("two", 1), ("three", 2), ("refilled", 1)])
def test_a_wait_leaves_younger_transfers_in_flight(build, name, pending):
    ptx = build(ROTATIONS, "sm_80", {"LOAD": "dma.copy"}).ptx
    (kernel,) = (text for text in ptx.split(".entry ") if text.startswith(name))
    assert re.search(rf"cp\.async\.wait_group\s+{pending};", kernel)


CHOICES = """
__co__ void order(global s32 [3] a, global s32 [3] b) {
  parallel by 1 : block {
    f = dma.copy a.subspan(1).at(0) => local;
    g = dma.copy a.subspan(1).at(1) => local;
    h = dma.copy a.subspan(1).at(2) => local;
    rotate f, g, h;
    b.at(0) = f.at(0);
    b.at(1) = g.at(0);
    b.at(2) = h.at(0);
  }
}
__co__ auto on_host(s32 [N] a, s32 [N] b, int swaps) {
  f = dma.copy.async a => global;
  g = dma.copy.async b => global;
  foreach i in swaps swap f, g;
  wait f, g;
  s32 [N] out;
  parallel t by N out.at(t) = f.at(t) * 100 + g.at(t);
  return out;
}
__co__ void symbolic(global s32 [R, N] a, global s32 [R, N] b) {
  parallel by 1 : block {
    now = dma.copy.async a.subspan(1, N).at(0, 0) => shared;
    next = dma.any;
    foreach r in R {
      next = dma.copy.async a.subspan(1, N).at(r + 1, 0) => shared;
      wait now;
      dma.copy now => b.subspan(1, N).at(r, 0);
      swap now, next;
    }
  }
}
__co__ void ping_pong(global s32 [N] a, global s32 [N] b, int steps) {
  foreach s in steps
    parallel t by N
      select(s % 2, b, a).at(t) = select(s % 2, a, b).at((t + 1) % N) + 1;
}
__co__ void pick(global s32 [8] a, global s32 [8] b, global s32 [N] which,
                 global s32 [N, 4] out) {
  parallel p by N : block {
    f = dma.copy.async select(which.at(p), a, b).subspan(4).at(1) => shared;
    wait f;
    dma.copy f => out.subspan(1, 4).at(p, 0).sqz();
    out.at(p, 0) += select(which.at(p), 1000, 2000);
  }
}
__co__ void tiles(global f16 [32, 16] a, global f16 [24, 16] b, global f32 [32, 24] c) {
  parallel by 1 : block, g by 1 : group {
    frag sums[2][3] {0.0};
    foreach k in 2
      foreach {i, j} in [2, 3] {
        x = mma.load a.chunkat(i, _);
        y = mma.load b.chunkat(j, _);
        mma.row.row sums[i][j], x, y;
      }
    mma.fill sums[1][2], 5;
    foreach {i, j} in [2, 3] mma.store sums[i][j], c.chunkat(i, j);
  }
}
__co__ void planes(global s32 [3, 40] a, int doubled) {
  parallel by 1 : block {
    frag s32 [40] v[3];
    foreach i in 3 copy(v[i], a.subspan(1, 40).at(i, 0).sqz());
    apply x in [40] v[doubled].at(x) *= 2;
    chosen = v[2 - doubled];
    apply x in [40] chosen.at(x) += v[1].at(x);
    foreach i in 3 copy(a.subspan(1, 40).at(i, 0).sqz(), v[i]);
  }
}
"""


@pytest.fixture
def kernels(build):
    return build(CHOICES)


def test_rotate_moves_each_future_to_the_one_before(kernels):
    b = blank(3)
    kernels.order(np.array([1, 2, 3], np.int32), b)
    assert list(b) == [2, 3, 1]


def test_futures_change_places_on_the_host(kernels):
    a, b = numbers(9), numbers(9)[::-1].copy()
    assert_array_equal(kernels.on_host(a, b, 2), a * 100 + b)
    assert_array_equal(kernels.on_host(a, b, 3), b * 100 + a)


def test_a_ring_of_symbolic_size(kernels):
    a, b = numbers(5, 37), blank(5, 37)
    kernels.symbolic(a, b)
    assert_array_equal(b, a)


def test_select_between_parameters(kernels):
    a, b = numbers(11), blank(11)
    kernels.ping_pong(a, b, 3)
    assert_array_equal(b, np.roll(numbers(11), -3) + 3)


def test_select_counts_from_zero_and_checks_its_index(kernels):
    a, b, out = numbers(8), numbers(8) + 100, blank(3, 4)
    kernels.pick(a, b, np.array([0, 1, 0], np.int32), out)
    expected = np.array([a[4:], b[4:], a[4:]])
    expected[:, 0] += [1000, 2000, 1000]
    assert_array_equal(out, expected)
    with pytest.raises(croq.Error, match="index 2 is outside a choice of 2"):
        kernels.pick(a, b, np.array([0, 2, 0], np.int32), out)


def test_an_array_of_accumulators(kernels):
    a, b = numbers(32, 16, dtype=np.float16), numbers(24, 16, dtype=np.float16)
    c = blank(32, 24, dtype=np.float32)
    kernels.tiles(a, b, c)
    expected = 2 * a.astype(np.float32) @ b.astype(np.float32).T
    expected[16:, 16:] = 5
    assert_array_equal(c, expected)


@pytest.mark.parametrize("doubled", [0, 2])
def test_an_array_of_fragments_in_apply(kernels, doubled):
    a, expected = numbers(3, 40), numbers(3, 40)
    kernels.planes(a, doubled)
    expected[doubled] *= 2
    expected[2 - doubled] += expected[1]
    assert_array_equal(a, expected)


def test_each_branch_may_wait(build):
    kernels = build("""__co__ void f(global s32 [4] a, global s32 [1] b, int n) {
      parallel by 1 : block {
        f = dma.copy.async a => shared;
        if (n > 0) { wait f; b.at(0) = f.data.at(1); } else { wait f; b.at(0) = f.data.at(2); }
      }
    }""")
    a, b = np.int32([5, 6, 7, 8]), np.int32([0])
    for n, expected in (1, 6), (0, 7):
        kernels.f(a, b, n)
        assert b[0] == expected
