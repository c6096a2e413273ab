"""Compiled libraries, as Python calls them."""

from pathlib import Path

import numpy as np
import pytest

import croq

SOURCE = """
__co__ void scale(global f32 [N] x, f32 factor, s32 shift, global f32 [N] out) {
  parallel i by N : block, t by 1 : thread
    out.at(i) = x.at(i) * factor + shift + BIAS;
}

__co__ s32 [R, 4] twice(s32 [R, 4] x) {
  s32 [R, 4] out;
  parallel i by R : block, j by 4 : thread
    out.at(i, j) = 2 * x.at(i, j);
  return out;
}
"""


@pytest.fixture
def kernels(build):
    return build(SOURCE, arch="sm_80", defines={"BIAS": 100})


def test_global_spans_and_scalars(kernels):
    x, out = np.arange(10, dtype=np.float32)[::-2], np.zeros(5, np.float32)
    kernels.scale(x, 0.5, -3, out)
    np.testing.assert_array_equal(out, x * 0.5 + 97)


def test_host_spans_and_results(kernels):
    x = np.arange(12, dtype=np.int32).reshape(4, 3).T
    np.testing.assert_array_equal(kernels.twice(x), 2 * x, strict=True)


def test_bad_arguments_are_refused(kernels):
    x = np.zeros(5, np.float32)
    with pytest.raises(croq.Error, match="kernel.co:2:.*'x' must have elements of f32"):
        kernels.scale(x.astype(np.float16), 1, 1, x)
    with pytest.raises(croq.Error, match="'out' is written, but overlaps parameter 'x'"):
        kernels.scale(x[:4], 1, 1, x[1:])
    with pytest.raises(TypeError, match="scale takes 4 arguments, but got 1"):
        kernels.scale(x)
    with pytest.raises(AttributeError, match="no function 'thrice' among scale, twice"):
        kernels.thrice(x)


def test_ptx(kernels):
    assert ".target sm_80" in kernels.ptx


def test_a_file_under_a_seed(build):
    kernels = build(Path(__file__).parents[2] / "examples" / "gemm_hopper.co", seed=1)
    a = np.random.default_rng(0).integers(-3, 4, (8, 64)).astype(np.float16)
    c = np.full((8, 8), np.nan, np.float16)
    kernels.gemm(a, a, c)
    np.testing.assert_array_equal(c, a @ a.T)


def test_compile_error(compile_error):
    assert "kernel.co:4:" in compile_error(SOURCE)
