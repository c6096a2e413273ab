"""Faults that users of other tile compilers have reported.

test_memory.py has offsets past 2^32, and shared memory at its limit.
"""

import pytest
from arrays import EXAMPLES, blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
__co__ void through_tma(global f16 [R, C] a, global f16 [R, C] b) {
  parallel {i, j} by [cdiv(R, 8), cdiv(C, 64)] : block {
    f = tma.copy a.subspan(8, 64).at(i, j) => shared;
    tma.copy f.data => b.subspan(8, 64).at(i, j);
  }
}
__co__ void through_dma(global f16 [R, C] a, global f16 [R, C] b) {
  parallel i by cdiv(R, 8) : block
    foreach j in cdiv(C, 64) : pipeline(2) {
      f = dma.copy a.subspan(8, 64).at(i, j) => shared;
      dma.copy f.data => b.subspan(8, 64).at(i, j);
    }
}
__co__ void stored_operand(global f16 [64, K] a, global f16 [64, K] b, global f32 [64, 64] c) {
  parallel by 1 : block {
    shared f16 [64, 64] doubled;
    acc = mma.fill 0;
    foreach k in K / 64 {
      tb = dma.copy b.subspan(64, 64).at(0, k) => shared;
      parallel g by 1 : group-4 {
        parallel t by 128 : thread
          foreach i in 32
            doubled.at(t / 2, t % 2 * 32 + i) = a.at(t / 2, k * 64 + t % 2 * 32 + i) * 2;
        mma.row.row acc, doubled, tb.data;
      }
    }
    parallel g by 1 : group-4 mma.store acc, c;
  }
}
__co__ void one_buffer(global f16 [128, K] a, global f16 [64, K] b, global f32 [128, 64] c) {
  parallel by 1 : block {
    shared f16 [128, 64] ta;
    shared f16 [64, 64] tb;
    parallel g by 2 : group-4 {
      acc = mma.fill 0;
      foreach k in K / 64 {
        tma.copy a.subspan(128, 64).at(0, k) => ta;
        tma.copy b.subspan(64, 64).at(0, k) => tb;
        mma.row.row acc, ta.subspan(64, 64).at(g, 0), tb;
      }
      mma.store acc, c.subspan(64, 64).at(g, 0);
    }
  }
}
__co__ void one_slot(global f16 [128, K] a, global f16 [64, K] b, global f32 [128, 64] c) {
  parallel by 1 : block {
    shared event full, empty = ready;
    shared f16 [128, 64] ta;
    shared f16 [64, 64] tb;
    parallel g by 3 : group-4 {
      inthreads.async (g == 0) foreach k in K / 64 {
        wait empty;
        fa = tma.load.async a.subspan(128, 64).at(0, k) => ta;
        fb = tma.load.async b.subspan(64, 64).at(0, k) => tb;
        trigger full after fa, fb;
      }
      inthreads.async (g > 0) {
        acc = mma.fill 0;
        foreach k in K / 64 {
          wait full;
          mma.row.row acc, ta.subspan(64, 64).at(g - 1, 0), tb;
          trigger empty;
        }
        mma.store acc, c.subspan(64, 64).at(g - 1, 0);
      }
    }
  }
}
__co__ void last_tile(global s32 [R, C] a, global s32 [1, 64] b) {
  parallel by 1 : block {
    f = tma.copy a.subspan(1, 64).at(R - 1, C / 64 - 1) => shared;
    dma.copy f.data => b;
    dma.copy b => a.subspan(1, 64).at(R - 1, C / 64 - 2);
  }
}
"""


@pytest.fixture
def kernels(build):
    return build(SOURCE)


def small(*shape):
    return (numbers(*shape) % 5).astype("f2")


@pytest.mark.parametrize("rows", [3, 5], ids=["past 2^31 bytes", "past 2^32 bytes"])
def test_far_offsets(kernels, rows):
    columns, tile = 2**28, numbers(1, 64)
    size = rows * columns * 4
    memory, b = kernels.context.allocate(size), blank(1, 64)
    memory.write(tile, size - 256)
    a = croq.DeviceArray(memory.address, tile.dtype, (rows, columns), (columns * 4, 4), memory)
    kernels.last_tile(a, b)
    assert_array_equal(b, tile)
    assert_array_equal(memory.read(size - 512, 256).view(tile.dtype), tile[0])


def test_rows_that_are_no_multiple_of_16_bytes(kernels):
    a, b = small(9, 67), blank(9, 67, dtype="f2")
    with pytest.raises(croq.Error, match="TMA cannot take 'a'.*16 bytes"):
        kernels.through_tma(a, b)
    kernels.through_dma(a, b)
    assert_array_equal(b, a)


@pytest.mark.parametrize("name", ["through_tma", "through_dma"])
@pytest.mark.parametrize("columns", [3, 67, 129])
def test_a_store_that_ends_off_a_boundary_spares_its_neighbours(kernels, name, columns):
    a, b = small(9, 136), blank(9, 136, dtype="f2")
    getattr(kernels, name)(a[:, :columns], b[:, :columns])
    assert_array_equal(b[:, :columns], a[:, :columns])
    assert_array_equal(b[:, columns:], 111)


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize(
    ("name", "rows", "factor"),
    [("stored_operand", 64, 2), ("one_buffer", 128, 1), ("one_slot", 128, 1)],
)
def test_operands_that_are_stored_or_reused(build, seed, name, rows, factor):
    a, b, c = small(rows, 256), small(64, 256)[::-1].copy(), blank(rows, 64, dtype="f4")
    getattr(build(SOURCE, seed=seed), name)(a, b, c)
    assert_array_equal(c, factor * a.astype("f4") @ b.astype("f4").T)


@pytest.mark.parametrize("example", ["gemm_hopper", "gemm_cluster", "gemm_plain"])
def test_empty_products(build, example):
    kernels, c = build(EXAMPLES / f"{example}.co"), blank(5, 8, dtype="f2")
    kernels.gemm(small(5, 0), small(8, 0), c)
    assert_array_equal(c, 0)
    if kernels.context.is_simulator:
        kernels.context.start_profile()
    kernels.gemm(small(0, 64), small(8, 64), blank(0, 8, dtype="f2"))
    assert not kernels.context.is_simulator or kernels.context.profile() == ""
