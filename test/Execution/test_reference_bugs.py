"""Programs for which Croqtile's own compiler gives a wrong result, or none."""

import ml_dtypes
import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

SOURCE = """
__co__ void own_rows(s32 [8, 4] a, s32 [8, 4] &b) {
  parallel by 1 : block {
    shared s32 [8, 4] s {0};
    parallel t by 8 : thread dma.copy a.chunkat(t, _) => s.chunkat(t, _);
    dma.copy s => b;
  }
}
__co__ auto no_kernel(s32 [6] a) {
  s32 [6] b;
  dma.copy a => b;
  b.at(2) = -1;
  return b;
}
__co__ void strides(s32 [2, 10] &a) {
  parallel by 1 with y in 10 {
    foreach y(1:-1:3) a.at(0, y) = y;
    foreach y(7::) a.at(1, y) = y;
  }
}
__co__ int leftover(s32 [N] &a) {
  rest = a.modspan(4);
  parallel by 1 foreach i in rest.span rest.at(i) = 0;
  return |rest|;
}
__co__ void named_view(s32 [6, 8] &a) {
  parallel {i, j} by [2, 3] {
    v = a.view(2, 3).from(3, 4);
    v.at(i, j) = i # j;
  }
}
__co__ void signed_threads(s32 [6] &a) { parallel p by 6 a.at(p) = (p - 3) / 2; }
__co__ void digits(f32 [1] &a, f64 [1] &b) {
  parallel by 1 {
    a.at(0) = 0.00000012345f;
    b.at(0) = 3.14159265358979;
  }
}
__co__ void mixtures(f16 [1] x, bf16 [1] y, f32 [1] &sum, s32 [1] &is_less) {
  parallel by 1 {
    sum.at(0) = x.at(0) + y.at(0);
    is_less.at(0) = x.at(0) < y.at(0);
  }
}
__co__ void once(s32 [1] total, s32 [64] a) {
  parallel by 1 : block {
    event e;
    parallel t by 64 : thread { a.at(t) = t; trigger e; }
    wait e;
    total.at(0) += a.at(63);
  }
}
__co__ void overhang(s32 [10] a, s32 [12] &b) {
  parallel t by cdiv(10, 4) {
    f = dma.copy a.chunkat(t) => local;
    foreach i in 4 b.at(t # i) = f.at(i);
  }
}
"""


@pytest.fixture
def kernels(build):
    return build(SOURCE)


def test_every_threads_slice_moves(kernels):
    a, b = numbers(8, 4), blank(8, 4)
    kernels.own_rows(a, b)
    assert_array_equal(b, a)


def test_stores_and_copies_work_outside_kernels(kernels):
    a = numbers(6)
    assert list(kernels.no_kernel(a)) == [*a[:2], -1, *a[3:]]


def test_a_range_has_a_stride(kernels):
    a = np.zeros((2, 10), np.int32)
    kernels.strides(a)
    assert [list(row[row > 0]) for row in a] == [[1, 4, 7], [7, 8, 9]]


@pytest.mark.parametrize("size", [8, 11])
def test_an_even_split_leaves_nothing(kernels, size):
    a = numbers(size)
    assert kernels.leftover(a) == size - 8
    assert_array_equal(a, np.where(np.arange(size) < 8, numbers(size), 0))


def test_a_named_view_keeps_its_parents_strides(kernels):
    a, expected = blank(6, 8), blank(6, 8)
    kernels.named_view(a)
    expected[3:5, 4:7] = [[0, 1, 2], [3, 4, 5]]
    assert_array_equal(a, expected)


def test_thread_indices_are_signed(kernels):
    a = blank(6)
    kernels.signed_threads(a)
    assert list(a) == [-1, -1, 0, 0, 0, 1]


def test_literals_keep_their_digits(kernels):
    a, b = np.zeros(1, np.float32), np.zeros(1)
    kernels.digits(a, b)
    assert (a[0], b[0]) == (np.float32(1.2345e-7), 3.14159265358979)


def test_any_two_types_mix(kernels):
    total, is_less = np.zeros(1, np.float32), blank(1)
    kernels.mixtures(np.float16([1.5]), np.array([2**20], ml_dtypes.bfloat16), total, is_less)
    assert (total[0], is_less[0]) == (2**20 + 1.5, 1)


def test_a_block_adds_once_and_its_parameters_come_back(kernels):
    total = blank(1)
    kernels.once(total, blank(64))
    assert total[0] == 111 + 63


def test_the_last_chunk_is_neither_skipped_nor_overrun(kernels):
    a, b = numbers(10), blank(12)
    kernels.overhang(a, b)
    assert list(b) == [*a, 0, 0]
