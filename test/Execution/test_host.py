"""Parameters, results, and the statements outside any `parallel`."""

import numpy as np
import pytest
from arrays import LAYOUTS, blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
__co__ f32 [N] scale(f32 [N] x, f32 factor) {
  f32 [N] y;
  parallel b by cdiv(N, 64) : block, t by 64 : thread
    if (b # t < N) y.at(b # t) = x.at(b # t) * factor;
  return y;
}
__co__ void written(s32 [M, N] plain, s32 [M, N] &marked) {
  parallel i by M : block, j by N : thread {
    plain.at(i, j) += 1;
    marked.at(i, j) = plain.at(i, j) * 2;
  }
}
__co__ auto on_device(global s32 [M, N] a) {
  global s32 [M, N] scratch;
  global s32 [N, M + 1] result {5};
  parallel i by M : block, j by N : thread scratch.at(i, j) = a.at(i, j) + 1;
  parallel i by M : block, j by N : thread result.at(j, i) = scratch.at(M - 1 - i, j);
  return result;
}
__co__ void scalars(bool flag, s8 tiny, u16 small, int whole, u64 huge, f16 half_, f64 wide,
                    global f64 [7] out) {
  parallel by 1 {
    out.at(0) = flag ? 1 : 0;
    out.at(1) = tiny;
    out.at(2) = small;
    out.at(3) = whole;
    out.at(4) = huge;
    out.at(5) = half_;
    out.at(6) = wide;
  }
}
__co__ s32 total(s32 [M, N] a, global s32 [N] weights) {
  s32 sum = 0;
  foreach {i, j} in [M, N] sum += a.at(i, j) * weights.at(j);
  return sum;
}
__co__ void taking_turns(s32 [N] a, global s32 [N] b) {
  a.at(0) = 10;
  b.at(1) = 20;
  parallel t by N a.at(t) += b.at(t);
  s32 first = a.at(0);
  b.at(0) = first + a.at(1);
  parallel t by N b.at(t) += first;
  first = 0;
  a.at(N - 1) = b.at(N - 1) + first;
}
__co__ auto host_copies(s16 [M, N] a, global s16 [N, M] turned, s16 [M, N] shifted) {
  s16 [M + 3, N + 1] padded;
  f = dma.copy.async a => global;
  wait f;
  dma.transp<1, 0> f.data => turned;
  dma.copy a.view(M, N).from(1, -2) => shifted;
  dma.pad<{1, 0}, {2, 1}, {0, 0}, -3> a => padded;
  return padded;
}
__co__ auto deep_copies(u8 [P, M, N] a) {
  u8 [N, P, M] turned;
  f = dma.copy a => global;
  dma.transp<2, 0, 1> f.data => turned;
  return turned;
}
__co__ void repeated(global s32 [N] a, int rounds, bool negate) {
  foreach round in rounds {
    global s32 [N] old;
    dma.copy a => old;
    parallel t by N a.at(t) += old.at((t + 1) % N) + round;
  }
  if (negate) parallel t by N a.at(t) = -a.at(t);
}
__co__ s32 halvings(global s32 [1] a) {
  s32 count = 0;
  while (a.at(0) > 1) {
    parallel by 1 a.at(0) /= 2;
    count += 1;
  }
  return count;
}
__co__ s32 host_edges(s32 [N] a, int origin) {
  w = a.view(2).from(origin);
  w.at(1) = w.at(0) + 1000;
  return w.at(1);
}
__co__ s64 shapes(s32 mdspan<2> a, s32 [?, 2 * K] b, s32 [K] c) {
  halved : b.span / {1, 2};
  deep : [a.span [(1), (0)] + 1, halved];
  return |deep| * 1000 + deep(0) * 10 + |c| * |f16|;
}
"""


@pytest.fixture
def kernels(build, arch):
    return build(SOURCE, arch=arch)


@pytest.mark.parametrize("size", [0, 1, 130])
def test_host_result(kernels, size):
    x = numbers(size, dtype="f4")
    assert_array_equal(kernels.scale(x, 0.1), x * np.float32(0.1), strict=True)


def test_broadcast_host_span(kernels):
    assert_array_equal(kernels.scale(np.broadcast_to(np.float32(3), 70), 2), np.full(70, 6))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_written_host_spans_are_copied_back(kernels, layout):
    plain, marked = LAYOUTS[layout](numbers(3, 5)), LAYOUTS[layout](blank(3, 5))
    kernels.written(plain, marked)
    assert_array_equal(plain, numbers(3, 5) + 1)
    assert_array_equal(marked, plain * 2)


@pytest.mark.parametrize("shape", [(3, 5), (0, 5), (3, 0)])
def test_scratch_and_result_on_the_device(kernels, shape):
    a = numbers(*shape)
    expected = np.pad(a[::-1].T + 1, ((0, 0), (0, 1)), constant_values=5)
    assert_array_equal(kernels.on_device(a), expected, strict=True)


def test_scalar_parameters(kernels):
    values, out = [True, -128, 65535, -(2**31), 2**64 - 2048, 0.333251953125, 0.1], np.zeros(7)
    kernels.scalars(*values, out)
    assert out.tolist() == values


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_host_reads_elements(kernels, layout):
    a, weights = LAYOUTS[layout](numbers(3, 5)), LAYOUTS[layout](numbers(5))
    assert kernels.total(a, weights) == (a @ weights).sum()


def test_host_and_kernels_take_turns(kernels):
    a, b = np.int32([1, 2, 3]), np.int32([4, 5, 6])
    kernels.taking_turns(a, b)
    assert (a.tolist(), b.tolist()) == ([14, 22, 20], [50, 34, 20])


@pytest.mark.parametrize("shape", [(5, 7), (130, 72), (2, 9000), (0, 3), (3, 0)])
def test_host_copies(kernels, shape):
    a = numbers(*shape, dtype="i2")
    turned, shifted = blank(*a.T.shape, dtype="i2"), blank(*shape, dtype="i2")
    padded = kernels.host_copies(a, turned, shifted)
    assert_array_equal(turned, a.T)
    assert_array_equal(shifted, np.pad(a, ((0, 1), (2, 0)))[1:, : shape[1]])
    assert_array_equal(padded, np.pad(a, ((1, 2), (0, 1)), constant_values=-3))


@pytest.mark.parametrize("shape", [(2, 70, 130), (700, 3, 5), (2, 0, 5)])
def test_host_copies_of_three_dimensions(kernels, shape):
    a = numbers(*shape, dtype="u1")
    assert_array_equal(kernels.deep_copies(a), a.transpose(2, 0, 1))


@pytest.mark.parametrize(("rounds", "negate"), [(3, True), (0, False), (-1, True)])
def test_launches_in_loops_and_branches(kernels, rounds, negate):
    a, expected = numbers(40), numbers(40)
    for round_ in range(rounds):
        expected += np.roll(expected, -1) + round_
    kernels.repeated(a, rounds, negate)
    assert_array_equal(a, -expected if negate else expected)


def test_the_host_waits_on_a_result(kernels):
    assert kernels.halvings(np.int32([100])) == 6


def test_views_have_edges_on_the_host(kernels):
    a = np.int32([1, 2, 3])
    assert [kernels.host_edges(a, origin) for origin in (1, -1, 2)] == [1002, 1000, 0]
    assert a.tolist() == [1000, 2, 1002]


def test_shape_arithmetic(kernels):
    assert kernels.shapes(blank(2, 3), blank(5, 14), blank(7)) == 4 * 3 * 5 * 7 * 1000 + 40 + 14
    with pytest.raises(croq.Error, match="'b'.*14.*15|'b'.*15.*14"):
        kernels.shapes(blank(2, 3), blank(5, 15), blank(7))
