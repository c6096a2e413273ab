"""What is checked at entry and on the device, and what the messages say."""

import re

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
__co__ void shapes(global s32 [M, 4] a, global s32 [M, N] b, global s32 [N + n] c, int n) {
  parallel by 1 c.at(0) = 1;
}
__co__ void shifted(global s32 [N] a, global s32 [M] b, int shift) {
  parallel t by M b.at(t) = a.at(t + shift);
}
__co__ void guarded(global s32 [N] a, global s32 [M] b, int shift) {
  parallel t by M
    if (t % 2 == 0) b.at(t) = a.at(t + shift);
}
__co__ void gather(global s32 [N] a, global s64 [M] index, global s32 [M] b) {
  parallel t by M b.at(t) = a.at(index.at(t));
}
__co__ void scatter(global s32 [N] a, global u32 [M] index) {
  parallel t by M a.at(index.at(t)) = t;
}
__co__ void in_buffers(global s32 [2] index, global s32 [2] b) {
  parallel by 1 : block {
    shared s32 [4] ring[2];
    local s32 [4] own {3};
    foreach {i, j} in [2, 4] ring[i].at(j) = 7;
    b.at(0) = ring[index.at(0)].at(0);
    b.at(1) = own.at(index.at(1));
  }
}
__co__ void in_view(global s32 [N] a, global s32 [1] index) {
  parallel by 1 a.subspan(4).at(0).at(index.at(0)) = 0;
}
__co__ void divide(global s32 [N] a, global s32 [N] b) {
  parallel t by N a.at(t) /= b.at(t);
}
__co__ s32 on_host(s32 [N] a, int i, s32 divisor) {
  return a.at(i) / divisor;
}
__co__ void asserts(global s32 [N] a) {
  assert(N % 2 == 0, "N must be even {0} %s");
  parallel t by N {
    assert(a.at(t) > 0, "only positive values");
    a.at(t) += 1;
  }
}
__co__ void sized(global s32 [N] a, int tile, int size) {
  global s32 [size] scratch;
  parallel by 1 : block dma.copy a.subspan(tile).at(0) => scratch;
}
__co__ void loaded_extents(global s32 [4, 4] a, global s32 [4, 4] b, global s32 [2] extents) {
  parallel by 1 : block {
    rows = extents.at(0);
    columns = extents.at(1);
    dma.copy a.view(rows, columns).from(3, 3) => b.view(rows, columns).from(3, 3);
  }
}
__co__ void cube(global s32 [1] a, int k) {
  parallel by 1 : block {
    shared s32 [k, k, k] s;
    s.at(k - 1, 0, 0) = 1;
    a.at(0) = s.at(k - 1, 0, 0);
  }
}
__co__ void rows_of_four(global s32 [N] a, s64 rows) {
  parallel by 1 a.span_as(rows, 4).at(5, 0) = 1;
}
__co__ void ordered(int order) {
  parallel by 1 : block {
    shared event ring[3] = ready;
    wait ring.at(order);
  }
}
__co__ void tiles_of(global s32 [N] a, int tile) {
  parallel i by cdiv(N, tile) : block a.subspan(tile).at(i).at(0) = 0;
}
"""


@pytest.fixture
def kernels(build, arch):
    return build(SOURCE, arch=arch)


def fails(pattern):
    return pytest.raises(croq.Error, match=pattern)


def test_extents_are_checked_at_entry(kernels):
    c = blank(7)
    with fails("'a'.*4.*5|'a'.*5.*4"):
        kernels.shapes(blank(3, 5), blank(3, 6), c, 1)
    with fails("M.*3.*'a'.*2.*'b'|M.*'a'.*3.*'b'.*2"):
        kernels.shapes(blank(3, 4), blank(2, 6), c, 1)
    with fails("'c'.*8.*7|'c'.*7.*8"):
        kernels.shapes(blank(3, 4), blank(3, 6), c, 2)
    with fails("'a'.*s32.*f32|'a'.*f32.*s32"):
        kernels.shapes(blank(3, 4, dtype="f4"), blank(3, 6), c, 1)
    assert_array_equal(c, 111)


@pytest.mark.parametrize(("shift", "index"), [(3, 8), (-1, -1)])
def test_an_exact_check_stops_the_launch(kernels, shift, index):
    b = blank(6)
    with fails(rf"kernel.co:6:\d+: .*index {index} is outside dimension 0 of 'a'.* extent is 8"):
        kernels.shifted(numbers(8), b, shift)
    assert_array_equal(b, 111)


def test_accesses_that_never_happen_break_no_rule(kernels):
    a, b = numbers(8), blank(6)
    kernels.shifted(a, blank(0), 99)
    kernels.guarded(a, b, 3)
    assert_array_equal(b[::2], a[3::2])
    with fails("index 8 is outside dimension 0 of 'a'"):
        kernels.guarded(a, b, 4)


@pytest.mark.parametrize("bad", [8, -1, 2**32 + 1, -(2**63)])
def test_a_failed_load_gives_zero_and_is_raised_once(kernels, bad):
    a, b = numbers(8), blank(3)
    with fails(rf"kernel.co:13:\d+: .*index {bad} is outside dimension 0 of 'a'.* extent is 8"):
        kernels.gather(a, np.int64([7, bad, 0]), b)
    assert b.tolist() == [a[7], 0, a[0]]
    kernels.gather(a, np.int64([1, 2, 3]), b)
    assert_array_equal(b, a[1:4])


@pytest.mark.parametrize("bad", [4, 2**32 - 1])
def test_a_failed_store_is_skipped(kernels, bad):
    a = blank(4)
    with fails(f"index {bad} is outside dimension 0 of 'a'"):
        kernels.scatter(a, np.uint32([3, bad, 0]))
    assert a.tolist() == [2, 111, 111, 0]


def test_buffers_and_views_are_checked_too(kernels):
    with fails("index 2 is outside dimension 0 of 'ring'"):
        kernels.in_buffers(np.int32([2, 0]), blank(2))
    with fails("index 4 is outside dimension 0 of 'own'"):
        kernels.in_buffers(np.int32([1, 4]), blank(2))
    a = blank(8)
    with fails("index 4 is outside dimension 0 of a view of 'a', whose extent is 4"):
        kernels.in_view(a, np.int32([4]))
    assert_array_equal(a, 111)


def test_division_by_zero(kernels):
    with fails("division by zero"):
        kernels.divide(numbers(3), np.int32([1, 0, 2]))
    with fails("division by zero"):
        kernels.on_host(numbers(3), 0, 0)
    with fails("the quotient overflows"):
        kernels.on_host(np.int32([-(2**31)]), 0, -1)
    with fails("division by zero"):
        kernels.tiles_of(numbers(3), 0)


def test_host_accesses_are_checked(kernels):
    with fails("index 3 is outside dimension 0 of 'a', whose extent is 3"):
        kernels.on_host(numbers(3), 3, 1)


def test_assertions(kernels):
    with fails(r"N must be even \{0\} %s"):
        kernels.asserts(numbers(3))
    with fails("only positive values"):
        kernels.asserts(np.int32([1, 0]))


def test_a_product_that_wraps_passes_no_check(kernels):
    kernels.cube(blank(1), 10)
    with fails(r"past 2\^60"):
        kernels.cube(blank(1), 2**22)
    with fails(r"past 2\^60"):
        kernels.rows_of_four(blank(8), 2**62 + 2)


def test_an_order_that_would_never_come(kernels):
    kernels.ordered(2)
    with fails("an event that starts ready has no order -1"):
        kernels.ordered(-1)


def test_negative_sizes(kernels):
    with fails("a tile's extent must be at least 0, but is -1"):
        kernels.sized(numbers(3), -1, 3)
    with fails("an extent cannot be negative, but one is -2"):
        kernels.sized(numbers(3), 3, -2)
    b = blank(4, 4)
    with fails("a window's extent must be at least 0, but is -2"):
        kernels.loaded_extents(numbers(4, 4), b, np.int32([-2, -2]))
    assert_array_equal(b, 111)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("a.at(8) = 0;", "index 8 is outside dimension 0 of 'a', whose extent is 8"),
        ("foreach i in 9 a.at(i) = 0;", "index 8 is outside dimension 0 of 'a'"),
        ("b.at(N) = 0;", "index N is outside dimension 0 of 'b', whose extent is N"),
        ("dma.copy a.subspan(4).at(2) => shared;", "always outside the grid"),
        ("dma.copy a.view(4).from(8) => shared;", "always wholly outside"),
        ("foreach i in 3 dma.copy a.chunkat(i) => shared;", "8 elements into 3 equal chunks"),
        ("shared s32 [6] s; dma.copy a => s;", "gets 8 elements, but holds 6"),
        ("f = dma.copy.async a => shared;", "nothing waits"),
        ("f = dma.copy.async a => shared; b.at(0) = f.data.at(0); wait f;", "wait first"),
        ("parallel g by 2 : group, t by 16 : thread {}", "has 32 threads, but this level has 16"),
        ("parallel t by 32 {} parallel u by 64 {}", "must agree on its threads"),
        ("shared event e; wait e;", "waits forever"),
    ],
)
def test_what_always_fails_is_rejected(compile_error, statement, message):
    header = "__co__ void f(global s32 [8] a, global s32 [N] b) { parallel by 1 : block {"
    assert re.search(
        rf"kernel.co:2:\d+: error: .*{message}", compile_error(f"{header}\n{statement}\n}} }}")
    )
