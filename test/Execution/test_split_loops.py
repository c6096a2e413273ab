"""Loops whose interior tiles run in a loop of their own give what the plain loop gives."""

import itertools

import numpy as np
from numpy.testing import assert_array_equal

SOURCE = """
// The order of the iterations shows in the result.
#define FOLD(tile)                                                      \\
  frag s32 [4, 8] v;                                                    \\
  copy(v, tile);                                                        \\
  apply {i, j} in v.span sum.at(i, j) = sum.at(i, j) * 3 + v.at(i, j);
#define KERNEL(name, loop)                                                             \\
  __co__ void name(global s32 [H, W] x, int row, int first, int start, int end,        \\
                   global s32 [4, 8] y) {                                              \\
    parallel b by 1 : block {                                                          \\
      frag s32 [4, 8] sum {0};                                                         \\
      loop                                                                             \\
      copy(y, sum);                                                                    \\
    }                                                                                  \\
  }
#define AT(column) x.view(4, 8).from(row, first + (column))

KERNEL(forwards, foreach k in end { FOLD(AT(8 * k)) })
KERNEL(backwards, foreach k in end { FOLD(AT(40 - 5 * k)) })
KERNEL(ranged, with k in 20 foreach k(start:end - 20) { FOLD(AT(3 * k)) })
KERNEL(halved, foreach k in end { FOLD(AT(k / 2 * 8 - k % 2)) })
KERNEL(clamped, foreach k in end { FOLD(AT(__max(__min(8 * k, 30), 4 * k))) })
KERNEL(squared, foreach k in end { FOLD(AT(k * k)) })
KERNEL(guarded, foreach k in end if (k < 5) { FOLD(AT(8 * k)) })
KERNEL(piped, foreach k in end : pipeline(3) { t = dma.copy AT(4 * k) => shared; FOLD(t.data) })

// Each warp has rows of its own, and all meet in each iteration.
__co__ void warps(global s32 [H, W] x, global s32 [H, W] y) {
  parallel b by cdiv(H, 8) : block, w by 2 : group
    foreach k in cdiv(W, 8) {
      dma.copy x.subspan(4, 8).at(b # w, k) => y.subspan(4, 8).at(b # w, k);
      sync.barrier : block;
    }
}

// Counters take the place of these products, quotients and remainders.
__co__ void counters(global s64 [N] y, int start, int factor) {
  parallel t by 1 : thread
    with k in N foreach k(start:)
      y.at(k) = k * factor + (k + 4) % 7 * 100 + (k + 4) / 7 * 1000 + (N - k) * factor * 2;
}
"""
COLUMNS = {
    "forwards": lambda start, end: [8 * k for k in range(end)],
    "backwards": lambda start, end: [40 - 5 * k for k in range(end)],
    "ranged": lambda start, end: [3 * k for k in range(start, end)],
    "halved": lambda start, end: [k // 2 * 8 - k % 2 for k in range(end)],
    "clamped": lambda start, end: [max(min(8 * k, 30), 4 * k) for k in range(end)],
    "squared": lambda start, end: [k * k for k in range(end)],
    "guarded": lambda start, end: [8 * k for k in range(min(end, 5))],
    "piped": lambda start, end: [4 * k for k in range(end)],
}


def test_every_range_of_the_interior(build, arch):
    kernels = build(SOURCE, arch, seed=1)
    for width, row, first, (start, end) in itertools.product(
        [4, 44], [1, 3], [-12, -1, 0, 36], [(0, 0), (5, 3), (2, 13)]
    ):
        x = np.random.default_rng(width).integers(1, 9, (6, width), np.int32)
        padded = np.pad(x, [(0, 4), (100, 300)])
        for name, list_columns in COLUMNS.items():
            expected, y = np.zeros((2, 4, 8), np.int32)
            for column in list_columns(start, end):
                expected = expected * 3 + padded[row : row + 4, 100 + first + column :][:, :8]
            getattr(kernels, name)(x, row, first, start, end, y)
            assert_array_equal(y, expected, str((name, width, row, first, start, end)))


def test_warps_with_and_without_an_edge_share_a_barrier(build, arch):
    x = np.arange(14 * 36, dtype=np.int32).reshape(14, 36)
    y = np.zeros_like(x)
    build(SOURCE, arch, seed=1).warps(x, y)
    assert_array_equal(y, x)


def test_counters(build):
    for start, factor in [(0, 3), (5, -(2**31) + 1), (39, 2**31 - 1)]:
        y, k = np.zeros(40, np.int64), np.arange(40)
        build(SOURCE, "sm_90a", seed=1).counters(y, start, factor)
        expected = (80 - k) * factor + (k + 4) % 7 * 100 + (k + 4) // 7 * 1000
        assert_array_equal(y, expected * (k >= start))
