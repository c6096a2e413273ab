"""Forms that Croqtile's tutorial teaches, and the rarer forms of views and buffers."""

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

GEMMS = """
#define GEMM(name) __co__ void name(global f16 [M, K] a, global f16 [N, K] b, global f16 [M, N] c)

GEMM(persistent) {
  int columns = cdiv(N, 64), tiles = cdiv(M, 64) * columns;
  parallel worker by 3 : block {
    shared f16 [64, 64] left, right, result;
    foreach {round} in [cdiv(tiles, 3)] {
      tile = round # worker;
      if (tile < tiles) {
        sum = mma.fill.f16 0.0f;
        foreach {k} in [cdiv(K, 64)] {
          tma.copy.swiz<128> a.subspan(64, 64).at(tile / columns, k) => left;
          tma.copy.swizzle<128> b.subspan(64, 64).at(tile % columns, k) => right;
          parallel by 1 : group-4 {
            x = mma.load.swiz<128> left;
            y = mma.load.swizzle<128> right;
            mma.row.row sum, x, y;
          }
        }
        mma.store sum, result;
        tma.copy result => c.subspan(64, 64).at(tile / columns, tile % columns);
      }
    }
  }
}
GEMM(roles) {
  parallel {row, col} by [cdiv(M, 64), cdiv(N, 64)] : block {
    shared event arrived[2], spare[2];
    shared f16 [64, 64] left[2], right[2];
    parallel role by 2 : group-4 {
      inthreads.async (role == 0) foreach {k} in [cdiv(K, 64)] {
        wait spare[k % 2];
        tma.copy.async<arrived[k % 2]>.swiz<3> a.subspan(64, 64).at(row, k) => left[k % 2];
        tma.copy.async<arrived[k % 2]>.swiz<1> b.chunkat(col, k) => right[k % 2];
        trigger arrived[k % 2];
      }
      inthreads.async (role == 1) {
        sum = mma.fill 0.0f;
        foreach {slot} in [2] trigger spare[slot];
        foreach {k} in [cdiv(K, 64)] {
          wait arrived[k % 2];
          foreach {part} in [4] {
            x = mma.load.swiz<3> left[k % 2].chunkat(_, part);
            y = mma.load.swiz<1> right[k % 2].chunkat(_, part);
            mma.row.row sum, x, y;
          }
          mma.commit;
          mma.wait;
          trigger spare[k % 2];
        }
        mma.store sum, c.chunkat(row, col);
      }
    }
  }
}
"""


@pytest.mark.parametrize("name", ["persistent", "roles"])
def test_gemm(build, name):
    a, b = (numbers(rows, 200, dtype=np.float16) % 3 for rows in (130, 72))
    c = blank(130, 72, dtype=np.float16)
    getattr(build(GEMMS), name)(a, b, c)
    assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32).T)


SOURCE = """
__co__ auto strided(s32 [6, 10] a) { return a.subspan(2, 3 : 20, 2).at(0, 1); }
__co__ auto rest_of_tile(s32 [11, 7] a) { return a.modspan(4, _).at(1, 0); }
__co__ void arrays(global s32 [2, 3, 4] a, global s32 [12] all, global s32 [2, 2] first) {
  parallel by 1 : block {
    shared s32 [4] rows[2][3];
    parallel {i, j, k} by a.span : thread rows[i][j].at(k) = a.at(i, j, k);
    dma.copy rows[1].span_as(12) => all;
    dma.copy rows[1].span_as(2, 2) => first;
  }
}
__co__ void staged(global s32 [R, 64] a) {
  parallel r by R : block {
    row = dma.copy a.subspan(1, 64).at(r, 0) => global;
    parallel g by 2 : group {
      part = dma.copy row.subspan(1, 32).at(0, 1 - g) => global;
      parallel t by 32 : thread a.at(r, g # t) = part.at(0, 31 - t);
    }
  }
}
__co__ auto unlaunched(f16 [16, 16] a) {
  f32 [16, 16] square;
  sum = mma.fill 0;
  x = mma.load a;
  y = mma.load a;
  mma.row.col sum, x, y;
  mma.store sum, square;
  return square;
}
"""


@pytest.fixture
def kernels(build):
    return build(SOURCE)


def test_subspan_with_strides(kernels):
    a = numbers(6, 10)
    assert_array_equal(kernels.strided(a), a.reshape(3, 20)[:2, 6:12:2])


def test_modspan_at_a_tile(kernels):
    a = numbers(11, 7)
    assert_array_equal(kernels.rest_of_tile(a), a[4:7])


def test_span_as_of_an_array_of_buffers(kernels):
    a, whole, first = numbers(2, 3, 4), blank(12), blank(2, 2)
    kernels.arrays(a, whole, first)
    assert_array_equal(whole, a[1].ravel())
    assert_array_equal(first.ravel(), a[1, 0])


def test_new_global_buffers_are_each_teams_own(kernels):
    a = numbers(5, 64)
    kernels.staged(a)
    assert_array_equal(a, numbers(5, 64)[:, ::-1])


def test_a_multiplication_outside_kernels(kernels):
    a = numbers(16, 16, dtype=np.float16)
    assert_array_equal(kernels.unlaunched(a), a.astype(np.float32) @ a.astype(np.float32))
