"""The examples built on `eachtile`: their results, and the code that they get."""

import numpy as np
import pytest

from cases import DILATED_CONV, EXAMPLES, WINDOW_CASES
from references import dilated_conv

# Besides each case's own: one element, whole tiles only, and odd extents.
SIZES = {
    "stencil": [(1, 1), (96, 384), (33, 131)],
    "max_pool": [(1, 1, 1, 1), (1, 24, 48, 32), (1, 9, 17, 33)],
    "sobel": [(1, 1), (96, 384), (33, 131)],
    "dilated_conv": [(1, 1, 1), (1, 96, 384), (2, 33, 131)],
    "stencil3d": [(1, 1, 1), (24, 24, 64), (9, 9, 67)],
    "stft_frames": [(1,), (160 * 47,), (257,)],
    "overlap_add": [(1,), (16,), (9,)],
}


def make_arguments(case, size):
    rng = np.random.default_rng(size)
    return [
        np.float32(x if isinstance(x, np.ndarray) else rng.standard_normal(x))
        for x in case.arguments(*size)
    ]


@pytest.mark.parametrize("case", WINDOW_CASES, ids=lambda case: case.name)
def test_result_matches_numpy(build, arch, case):
    function = getattr(build(EXAMPLES / case.source, arch=arch, seed=1), case.function)
    for size in [case.tiny_size, *SIZES[case.name]]:
        *inputs, result = make_arguments(case, size)
        function(*inputs, result)
        expected = case.reference(*map(np.float64, inputs))
        np.testing.assert_allclose(result, expected, 1e-5, 1e-5, err_msg=str(size))


@pytest.mark.parametrize("dilation", [1, 3])
def test_other_dilations(build, dilation):
    src, weights, dst = make_arguments(DILATED_CONV, DILATED_CONV.tiny_size)
    build(EXAMPLES / "dilated_conv.co", defines={"D": dilation}).dilated_conv(src, weights, dst)
    np.testing.assert_allclose(dst, dilated_conv(src, weights, dilation), 1e-5, 1e-5)
