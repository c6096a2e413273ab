"""The element-wise, padding and transposing examples, on ragged shapes and any strides."""

import re

import numpy as np
import pytest
from arrays import EXAMPLES, LAYOUTS, blank, numbers
from numpy.testing import assert_array_equal

SHAPES = [(1, 1), (3, 1031), (67, 130), (64, 128), (130, 1), (0, 5), (5, 0)]


def check_add(kernels, a, place):
    b, c = place(numbers(*a.shape, dtype="f4") / 8), place(blank(*a.shape, dtype="f4"))
    kernels.add(a, b, c)
    assert_array_equal(c, a + b)


def check_pad(kernels, a, place):
    padded = place(blank(*np.add(a.shape, 8), dtype="f4"))
    kernels.pad(a, padded)
    assert_array_equal(padded, np.pad(a, 4))


def check_transpose(kernels, a, place):
    turned = place(blank(*a.T.shape, dtype="f4"))
    kernels.transpose(a, turned)
    assert_array_equal(turned, a.T)


@pytest.fixture(params=[check_add, check_pad, check_transpose], ids=["add", "pad", "transpose"])
def check(request, build, arch):
    kernels = build(EXAMPLES / f"{request.param.__name__.removeprefix('check_')}.co", arch=arch)
    return lambda a, place=np.copy: request.param(kernels, a, place)


def test_ragged_shapes(check):
    for shape in SHAPES:
        check(numbers(*shape, dtype="f4"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(check, layout):
    a, place = numbers(19, 68, dtype="f4"), LAYOUTS[layout]
    check(place(a))
    check(a, place)
    check(place(a), place)


def test_broadcast_input(check):
    for shape in [(1, 68), (19, 1), (1, 1)]:
        check(np.broadcast_to(numbers(*shape, dtype="f4"), (19, 68)))


@pytest.mark.parametrize("frame", [0, 1, 21])
def test_other_frames(build, arch, frame):
    a, padded = numbers(20, 260, dtype="f4"), blank(20 + 2 * frame, 260 + 2 * frame, dtype="f4")
    build(EXAMPLES / "pad.co", arch=arch, defines={"FRAME": frame}).pad(a, padded)
    assert_array_equal(padded, np.pad(a, frame))


def test_aligned_rows_move_16_bytes_at_a_time(build, arch):
    for name in ("add", "pad", "transpose"):
        ptx = build(EXAMPLES / f"{name}.co", arch=arch).ptx
        assert re.search(r"st\.global\.(v4\.[bf]32|v2\.b64)", ptx), name
