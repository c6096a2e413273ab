"""Unfolded nests against the sequential ones, bit for bit.

The references are NumPy, one rounded product and one rounded sum at a time in the nest's order.
"""

import re
from unittest.mock import ANY

import numpy as np
import pytest
from arrays import EXAMPLES, LAYOUTS
from numpy.testing import assert_array_equal

import croq


def noise(*shape, dtype="f4", seed=0):
    """Its sums depend on their order, and on whether products are rounded."""
    return (np.random.default_rng([seed, *shape]).standard_normal(shape) * 9).astype(dtype)


def assert_same_bits(actual, expected):
    assert actual.dtype == expected.dtype
    assert_array_equal(actual, expected)
    assert actual.tobytes() == expected.tobytes()


def fir(x, w, y):
    for j, weight in enumerate(w):
        y = y + x[j : j + len(y)] * weight
    return y


def conv2d(image, w, out):
    for (p, q), weight in np.ndenumerate(w):
        out = out + image[p : p + out.shape[0], q : q + out.shape[1]] * weight
    return out


def matmul(a, b, c):
    for column, row in zip(a.T, b, strict=True):
        c = c + np.outer(column, row)
    return c


def check(kernel, reference, *arrays, place=np.copy):
    """The last array is the result."""
    expected, placed = reference(*arrays), [place(array) for array in arrays]
    kernel(*placed)
    assert_same_bits(placed[-1], expected)


def fir_data(outputs, taps, dtype="f4"):
    shapes = max(outputs + taps - 1, 0), taps, outputs
    return [noise(size, dtype=dtype, seed=seed) for seed, size in enumerate(shapes)]


def conv2d_data(height, width, rows, columns):
    image = noise(height + rows - 1, width + columns - 1)
    return image, noise(rows, columns, seed=1), noise(height, width, seed=2)


def matmul_data(m, n, k):
    return noise(m, k), noise(k, n, seed=1), noise(m, n, seed=2)


# Each access has a line of its own, for the profile.
FIR = """
__co__ void {name}(global {type} [N] x, global {type} [{taps}] w, global {type} [M] y) {{
  foreach {{i, j}} in [M, {taps}] : {suffixes} {{
    sample = x.at(i + j);
    weight = w.at(j);
    y.at(i) += sample * weight;
  }}
}}
"""
CONV2D = """
__co__ void {name}(global f32 [A, B] x, global f32 [{taps}] w, global f32 [H, W] y) {{
  foreach {{i, j, p, q}} in [H, W, {taps}] : {suffixes} {{
    sample = x.at(i + p, j + q);
    weight = w.at(p, q);
    y.at(i, j) += sample * weight;
  }}
}}
"""
MATMUL = """
__co__ void {name}(global f32 [M, K] x, global f32 [K, N] w, global f32 [M, N] y) {{
  foreach {{i, j, k}} in [M, N, K] : {suffixes} {{
    sample = x.at(i, k);
    weight = w.at(k, j);
    y.at(i, j) += sample * weight;
  }}
}}
"""

FIRS = {
    "three": (3, "unfold(j), to(y, j), to(w, {0, 1, 2})"),
    "chained": (3, "unfold(j), to(to(to(y, {0}), {1}), {2})"),
    "inferred": (8, "unfold(j)"),
    "single": (1, "unfold(j), to(y, j)"),
    "ragged": (7, "unfold(j, 3), to(y, j)"),
    "spare": (5, "unfold(j, 9), to(y, j)"),
    "warps": (70, "unfold(j), to(y, j)"),
    "any_taps": ("K", "unfold(j, 4), to(y, j)"),
    "any_taps_warps": ("K", "unfold(j, 40), to(y, j)"),
    "outputs_stay": ("K", "unfold(i, 5), to(x, i), to(w, i)"),
    "broadcast": (6, "unfold(i, 4), to(w, {0, 1, 2, 3})"),
    "partly_fed": (6, "unfold(i, 4), to(to(w, {0, 2}), {1, 3})"),
    "no_time": ("K", "unfold(i, 3), unfold(j, 4)"),
}
CONV2DS = {
    "weights_stay": ("3, 3", "unfold(p), unfold(q), to(y, q)"),
    "one_row": ("P, Q", "unfold(q, 3), to(y, q)"),
    "one_column": ("3, 4", "unfold(p)"),
    "tiled": ("P, Q", "unfold(p, 2), unfold(q, 2)"),
    "pixels_stay": ("3, 3", "unfold(i, 5), unfold(j, 7), to(w, j)"),
}
MATMULS = {
    "in_a_warp": "unfold(i, 4), unfold(j, 4), to(x, j), to(w, i)",
    "across_warps": "unfold(i, 7), unfold(j, 11), to(x, j), to(w, i)",
    "wide_rows": "unfold(i, 2), unfold(j, 35)",
    "b_stays": "unfold(j, 5), unfold(k, 6), to(y, k)",
    "line": "unfold(j, 8), to(x, j)",
}
TYPES = {"f16": "f2", "f64": "f8", "s8": "i1", "s64": "i8"}

SOURCE = "".join(
    [FIR.format(name=n, type="f32", taps=t, suffixes=s) for n, (t, s) in FIRS.items()]
    + [FIR.format(name=f"of_{t}", type=t, taps=35, suffixes="unfold(j)") for t in TYPES]
    + [CONV2D.format(name=n, taps=t, suffixes=s) for n, (t, s) in CONV2DS.items()]
    + [MATMUL.format(name=n, suffixes=s) for n, s in MATMULS.items()]
)


@pytest.fixture
def kernels(build):
    return build(SOURCE, flags=["--line-info"])


@pytest.mark.parametrize("name", FIRS)
def test_convolution(kernels, name):
    taps = FIRS[name][0]
    for outputs in 61, 1, 0, 2:
        for count in [0, 1, 3, 4, 11, 83] if taps == "K" else [taps]:
            check(getattr(kernels, name), fir, *fir_data(outputs, count))


def test_worked_example(kernels):
    y = np.zeros(4, "f4")
    kernels.three(np.arange(1, 7, dtype="f4"), np.array([1, 2, 3], "f4"), y)
    assert y.tolist() == [14, 20, 26, 32]


@pytest.mark.parametrize("name", TYPES)
def test_element_types(kernels, name):
    check(getattr(kernels, f"of_{name}"), fir, *fir_data(9, 35, TYPES[name]))


@pytest.mark.parametrize("layout", ["sliced", "reversed"])
def test_any_strides(kernels, layout):
    check(kernels.ragged, fir, *fir_data(20, 7), place=LAYOUTS[layout])
    check(kernels.across_warps, matmul, *matmul_data(8, 12, 3), place=LAYOUTS[layout])


@pytest.mark.parametrize("name", CONV2DS)
def test_2d_convolution(kernels, name):
    taps = CONV2DS[name][0]
    for shape in [(3, 5), (1, 1), (2, 3)] if taps == "P, Q" else [map(int, taps.split(","))]:
        shape = tuple(shape)
        for size in (6, 9), (1, 4), (4, 1), (0, 3):
            check(getattr(kernels, name), conv2d, *conv2d_data(*size, *shape))


@pytest.mark.parametrize("name", MATMULS)
def test_matrix_product(kernels, name):
    for sizes in (9, 37, 13), (4, 4, 4), (1, 1, 1), (3, 5, 0), (0, 5, 3):
        check(getattr(kernels, name), matmul, *matmul_data(*sizes))


def test_bounds_are_checked_before_the_launch(kernels):
    x, w, y = fir_data(61, 3)
    before = y.copy()
    with pytest.raises(croq.Error, match="index 62 is outside dimension 0 of 'x'"):
        kernels.three(x[:-1], w, y)
    assert_same_bits(y, before)


def test_examples(build, arch):
    conv = build(EXAMPLES / "systolic_conv.co", arch=arch)
    for outputs, taps in (61, 3), (300, 45), (0, 2), (5, 0):
        check(conv.fir, fir, *fir_data(outputs, taps))
    check(conv.conv3x3, conv2d, *conv2d_data(7, 10, 3, 3))
    product = build(EXAMPLES / "systolic_matmul.co", arch=arch).matmul
    for sizes in (19, 9, 14), (3, 4, 0):
        check(product, lambda a, b, c: matmul(a, b, np.zeros_like(c)), *matmul_data(*sizes))


@pytest.mark.parametrize(
    "passes", [[], ["--tileflow-check"], ["--tileflow-plan"], ["--tileflow-to-nvvm-pipeline"]]
)
def test_plain_affine_ir(build, tool, passes):
    script = ["--transform-interpreter", "--tileflow-drop-schedule"]
    text = tool("croq-opt", *script, *passes, input=(EXAMPLES / "systolic_conv.mlir").read_text())
    check(build(text, suffix=".mlir").conv, fir, *fir_data(61, 3))


def get_traffic(kernels, name, *arrays):
    """The elements that are read of x, w and y, and written of y, in global memory."""
    if not kernels.context.is_simulator:
        pytest.skip("only the simulator has a profile")
    kernels.context.start_profile()
    getattr(kernels, name)(*arrays)
    first = SOURCE[: SOURCE.index(f" {name}(")].count("\n") + 3
    rows = re.findall(r"\d+ +(\d+) +(\d+) .*:(\d+)", kernels.context.profile().replace("-", "0"))
    elements = {int(line): (int(read) // 4, int(written) // 4) for read, written, line in rows}
    return elements[first][0], elements[first + 1][0], *elements[first + 2]


@pytest.mark.parametrize(
    ("name", "data", "traffic"),
    [
        # ANY is for an array that neither stays nor moves on.
        ("three", fir_data(61, 3), (ANY, 3, 61, 61)),
        ("warps", fir_data(61, 70), (ANY, 70, 61, 61)),
        # Each of three passes is an array of its own.
        ("ragged", fir_data(61, 7), (ANY, 7, 3 * 61, 3 * 61)),
        ("outputs_stay", fir_data(5, 9), (13, 9, 5, 5)),
        ("broadcast", fir_data(4, 6), (ANY, 6, 4, 4)),
        ("partly_fed", fir_data(4, 6), (ANY, 2 * 6, 4, 4)),
        ("weights_stay", conv2d_data(6, 9, 3, 3), (ANY, 9, 54, 54)),
        ("across_warps", matmul_data(7, 11, 13), (7 * 13, 13 * 11, 77, 77)),
        ("in_a_warp", matmul_data(8, 12, 5), (3 * 8 * 5, 2 * 5 * 12, 96, 96)),
        ("b_stays", matmul_data(9, 5, 6), (9 * 6, 6 * 5, 45, 45)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_element_is_loaded_once(kernels, name, data, traffic):
    assert get_traffic(kernels, name, *(array.copy() for array in data)) == traffic
