"""An index so large that its origin would wrap around 64 bits never lands inside an array."""

import numpy as np
import pytest
from arrays import blank, numbers
from numpy.testing import assert_array_equal

import croq

SOURCE = """
__co__ void passed(global s32 [N] a, global s32 [64] b, s64 i) {
  parallel by 1 : block dma.copy a.subspan(64).at(i) => b;
}
__co__ void loaded(global s32 [N] a, global s32 [64] b, global s64 [1] i) {
  parallel by 1 : block {
    f = dma.copy a.subspan(64).at(i.at(0)) => shared;
    dma.copy f.data => b;
  }
}
__co__ void stored(global s32 [N] a, global s32 [64] b, global s64 [1] i) {
  parallel by 1 : block dma.copy b => a.subspan(64).at(i.at(0));
}
__co__ void element(global s32 [N] a, global s32 [64] b, global s64 [1] i) {
  parallel t by 64 b.at(t) = a.subspan(64).at(i.at(0)).at(t);
}
__co__ void stepped(global s32 [N] a, global s32 [64] b, global s64 [1] i, int step) {
  parallel by 1 : block dma.copy a.subspan(64).step(step).at(i.at(0)) => b;
}
__co__ void window(global s32 [N] a, global s32 [64] b, global s64 [1] i) {
  parallel by 1 : block dma.copy a.view(64).from(i.at(0)) => b;
}
__co__ void clamped(global s32 [N] a, global s32 [64] b, global s64 [1] i) {
  parallel by 1 : block dma.copy a.eachtile(64).border(clamp).at(i.at(0)) => b;
}
__co__ void wrapped(global s32 [N] a, global s32 [64] b, global s64 [1] i) {
  parallel by 1 : block dma.copy a.eachtile(64).border(wrap).at(i.at(0)) => b;
}
__co__ void long_step(global s32 [N] a, global s32 [64] b, s64 step) {
  parallel by 1 : block dma.copy a.subspan(64).step(step).at(4) => b;
}
__co__ void cubed(global s32 [N] a, global s32 [64] b, global s32 [1] i) {
  parallel by 1 : block {
    int k = i.at(0);
    dma.copy a.view(64).from(k * k * k) => b;
  }
}
__co__ void cubed_element(global s32 [N] a, global s32 [64] b, global s32 [1] i) {
  parallel t by 64 {
    int k = i.at(0);
    b.at(t) = a.at(k * k * k + t);
  }
}
__co__ void scaled(global s32 [N] a, global s32 [64] b, global s32 [1] i) {
  parallel by 1 : block dma.copy a.view(64).from(i.at(0) * N / 4) => b;
}
"""

FAR = [2**58 + 1, -(2**58) + 1, 2**63 - 1, -(2**63), 2**62]


@pytest.fixture
def kernels(build):
    return build(SOURCE)


def read(kernel, *arguments):
    b = blank(64)
    kernel(numbers(256), b, *arguments)
    return b


@pytest.mark.parametrize("index", [*FAR, 2])
def test_a_far_tile_reads_as_the_fill(kernels, index):
    expected = numbers(256)[128:192] if index == 2 else 0
    assert_array_equal(read(kernels.passed, index), expected)
    assert_array_equal(read(kernels.loaded, np.int64([index])), expected)
    assert_array_equal(read(kernels.element, np.int64([index])), expected)
    assert_array_equal(read(kernels.stepped, np.int64([index]), 64), expected)


@pytest.mark.parametrize("index", FAR)
def test_a_far_tile_is_not_written(kernels, index):
    a = blank(256)
    kernels.stored(a, numbers(64), np.int64([index]))
    assert_array_equal(a, 111)


@pytest.mark.parametrize("index", FAR)
def test_far_windows_and_borders(kernels, index):
    assert_array_equal(read(kernels.window, np.int64([index])), 0)
    edge = numbers(256)[-1 if index > 0 else 0]
    assert_array_equal(read(kernels.clamped, np.int64([index])), edge)
    with pytest.raises(croq.Error, match=r"past 2\^60"):
        read(kernels.wrapped, np.int64([index]))


def test_products(kernels):
    a = numbers(256)
    assert_array_equal(read(kernels.scaled, np.int32([1])), a[64:128])
    assert_array_equal(read(kernels.scaled, np.int32([2**31 - 1])), 0)
    assert_array_equal(read(kernels.cubed, np.int32([3])), a[27:91])
    assert_array_equal(read(kernels.cubed, np.int32([2**22])), 0)
    assert_array_equal(read(kernels.cubed_element, np.int32([3])), a[27:91])
    with pytest.raises(croq.Error, match=r"past 2\^60"):
        read(kernels.cubed_element, np.int32([2**22]))
    with pytest.raises(
        croq.Error, match=r"steps are at most 2\^40, but one is 4611686018427387904"
    ):
        read(kernels.long_step, 2**62)
