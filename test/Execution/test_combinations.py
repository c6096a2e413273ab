"""Features that meet in unusual ways, reduced from generated programs."""

import numpy as np
from arrays import blank, numbers, window
from numpy.testing import assert_array_equal


def test_only_the_thread_that_stores_an_element_loads_its_operands(build):
    source = """
    __co__ void f(global s32 [N] a, global s32 [8] out, int i) {
      parallel b by 1 : block {
        shared s32 [8] s;
        dma.copy a.subspan(8).at(0) => s;
        s.at(0) = s.view(4).from(i - 2).at(1) - s.view(4).from(i - 1).at(0) + s.at(0);
        dma.copy s => out;
      }
    }"""
    a, out = numbers(8), blank(8)
    build(source).f(a, out, 1)
    assert_array_equal(out, a)


def test_an_atomic_on_a_byte_leaves_its_neighbour_to_others(build, arch):
    source = """
    __co__ void f(global u8 [N] a, global u8 [N] sums, global u8 [N] out) {
      parallel b by cdiv(N, 3) : block {
        dma.copy a.subspan(3).at(b) => sums.subspan(3).at(b);
        dma.add a.subspan(3).at(b) => sums.subspan(3).at(b);
        dma.copy sums.subspan(3).at(b) => out.subspan(3).at(b);
      }
    }"""
    a, sums, out = numbers(11, dtype=np.uint8), *blank(2, 11, dtype=np.uint8)
    build(source, arch=arch).f(a, sums, out)
    assert_array_equal([sums, out], [2 * a, 2 * a])


def test_a_view_inside_its_array_ends_within_a_wide_access(build):
    source = """
    __co__ void f(global f64 [R, C] a, global f64 [R, C] b) {
      parallel p by 1 : block, t by 1 : thread {
        frag f64 [2, 5] v;
        copy(v, a.subspan(2, 5).at(1, 0));
        copy(b.subspan(2, 5).at(0, 0), v);
      }
    }"""
    a, b, expected = numbers(4, 8, dtype=np.float64), *blank(2, 4, 8, dtype=np.float64)
    build(source).f(a, b)
    expected[:2, :5] = a[2:, :5]
    assert_array_equal(b, expected)


def test_windows_may_overlap_inside_tiles_that_do_not(build):
    source = """
    __co__ void f(global s32 [R, C] a, int rows, int n) {
      parallel {y, x} by [rows, cdiv(n, 32)] : block, g by 8 : group {
        own = a.subspan(24, 8).at(0, y * cdiv(n, 32) + x).subspan(3, 8).at(g, 0);
        w = own.view(3, 8).from(1, (x * 16 + 7) % 11 - 3);
        apply {i, j} in w.span if ((i + j) % 3 != 1) w.at(i, j) += 1;
      }
    }"""
    a = numbers(24, 16)
    expected, increments = a.copy(), np.indices((3, 8)).sum(0) % 3 != 1
    for x, g in np.ndindex(2, 8):
        expected[3 * g :, 8 * x :][:3, :8] += window(increments, (3, 8), (-1, [-4, 2][x]))
    build(source).f(a, 1, 64)
    assert_array_equal(a, expected)


def test_a_producer_for_a_pipeline_of_one_iteration(build):
    source = """
    __co__ void f(global s8 [M, 64] a, global s8 [N, 64] b, global s32 [M, N] c) {
      parallel row by cdiv(M, 128) : block
        foreach col in cdiv(N, 256) {
          acc = mma.fill 0;
          foreach k in 1 : pipeline(2) {
            ta = dma.copy a.subspan(128, 64).at(row, k) => shared;
            tb = dma.copy b.subspan(256, 64).at(col, k) => shared;
            mma.row.row acc, ta.data, tb.data;
          }
          mma.store acc, c.subspan(128, 256).at(row, col);
        }
    }"""
    a, b, c = numbers(130, 64, dtype=np.int8), numbers(600, 64, dtype=np.int8), blank(130, 600)
    kernels = build(source)
    kernels.f(a, b, c)
    assert_array_equal(c, a.astype(int) @ b.T)
    assert "setmaxnreg" in kernels.ptx


def test_atomic_transfers_of_different_kinds_keep_their_order(build):
    source = """
    __co__ void f(global s32 [64] a, global s32 [64] b) {
      parallel p by 1 : block, t by 64 : thread {
        dma.min a => b;
        dma.add a.subspan(32).at(0) => b.subspan(32).at(1);
      }
    }"""
    a, b = numbers(64), blank(64)
    build(source).f(a, b)
    assert_array_equal(b, np.concatenate([a[:32], a[32:] + a[:32]]))


def test_an_atomic_transfer_in_flight_admits_only_its_own_kind(build, compile_error):
    source = """
    __co__ void f(global s32 [64] a, global s32 [64] b) {
      parallel p by 1 : block {
        first = dma.FIRST.async a => b;
        dma.add a => b;
        wait first;
      }
    }"""
    assert "may still write it" in compile_error(source.replace("FIRST", "min"))
    a, b = numbers(64), blank(64)
    build(source.replace("FIRST", "add")).f(a, b)
    assert_array_equal(b, blank(64) + 2 * a)
