"""Where Croqtile's compiler misses an error, or refuses or aborts on a correct program."""

import ml_dtypes
import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
__co__ void thirds(global s32 [N] a, global s32 [N] b) {
  parallel p by 3 : block dma.copy a.chunkat(p) => b.chunkat(p);
}
__co__ void overhang(global s32 [8] a, global s32 [6] b) {
  parallel by 1 {
    own = dma.copy a.view(6).from(5) => local;
    dma.copy own.data => b;
    local s32 [6] ones {1};
    dma.copy ones => a.view(6).from(5);
  }
}
__co__ void flattened(global s32 [4, 6] a, global s32 [24] b) {
  parallel by 1 : block dma.copy a.span_as(24) => b;
}
__co__ void flattened_tile(global s32 [4, 6] a, global s32 [6] b) {
  parallel by 1 : block dma.copy a.subspan(2, 3).at(1, 1).span_as(6) => b;
}
__co__ void on_the_host(s32 [8] a, s32 [8] b) {
  dma.copy a => b;
  b.at(3) = -1;
}
__co__ void mixed(global f16 [1] h, global bf16 [1] b, global f32 [1] sum, global s32 [1] flag) {
  parallel by 1 {
    x = h.at(0) + b.at(0);
    sum.at(0) = -x-1.0f;
    flag.at(0) = x > 1e2f;
  }
}
__co__ void open_range(global s32 [4] a) {
  parallel by 1 with i in 4 foreach i(1::) a.at(i) = i;
}
"""


@pytest.fixture
def kernels(build):
    return build(SOURCE)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("parallel p by 3 dma.copy a.chunkat(p) => local;", "8 elements into 3 equal chunks"),
        ("parallel by 1 dma.copy a.subspan(4).at(2) => local;", "it is 2, and there are 2 tiles"),
        ("parallel by 1 dma.copy a.view(4).from(8) => local;", "always wholly outside"),
    ],
)
def test_what_it_lets_through_is_an_error(compile_error, statement, message):
    assert message in compile_error(f"__co__ void f(global s32 [8] a) {{ {statement} }}")


def test_chunks_never_drop_the_last_elements(kernels):
    with pytest.raises(croq.Error, match="an extent of 10 does not split into 3 equal chunks"):
        kernels.thirds(numbers(10), blank(10))


def test_a_thread_stays_inside_the_array(kernels):
    a, b = numbers(8), blank(6)
    kernels.overhang(a, b)
    assert b.tolist() == [*numbers(8)[5:], 0, 0, 0]
    assert a.tolist() == [*numbers(8)[:5], 1, 1, 1]


def test_span_as_of_data_with_gaps(kernels):
    with pytest.raises(croq.Error, match="'span_as' needs 'a' to be contiguous"):
        kernels.flattened(numbers(4, 8)[:, :6], blank(24))
    a, b = numbers(4, 6), blank(6)
    kernels.flattened_tile(a, b)
    assert_array_equal(b, a[2:, 3:].ravel())


def test_statements_outside_any_parallel(kernels):
    a, b = numbers(8), blank(8)
    kernels.on_the_host(a, b)
    assert b.tolist() == [*a[:3], -1, *a[4:]]


def test_mixed_scalars_and_spellings(kernels):
    total, flag, a = blank(1, dtype="f4"), blank(1), blank(4)
    kernels.mixed(np.float16([0.5]), np.array([256], ml_dtypes.bfloat16), total, flag)
    assert (total[0], flag[0]) == (-257.5, 1)
    kernels.open_range(a)
    assert a.tolist() == [111, 1, 2, 3]


def test_limits_that_are_lifted(build):
    kernels = build("""__co__ void f(global s32 [2, 4] a, global s32 [2, 4] b, global f32 [64] c) {
      parallel p by [2, 1] : block {
        row = dma.copy a.chunkat(p(0), _).sqz() => local;
        foreach i in |row.span| : unroll(8) b.at(p(0), i) = row.at(i);
        foreach i in [a.span / {4, 4}] b.at(0, 0) = 0;
      }
      parallel g by 1 : group-4 {
        frag f32 [64] v {1.5f};
        all_reduce_sum(v);
        copy(c, v);
      }
    }""")
    b, c = blank(2, 4), blank(64, dtype="f4")
    kernels.f(numbers(2, 4), b, c)
    assert_array_equal(b, numbers(2, 4))
    assert_array_equal(c, 1.5)
