"""Scalar arithmetic in kernels, on values that the compiler cannot fold."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from croq._capi import dtype_of

f32 = np.float32


def quotient(x, y):
    return (np.abs(x) // np.abs(y)) * np.sign(x) * np.sign(y)


# Each expression of x and y, the type of those, the type that it is stored as, and NumPy's.
EXACT = [
    ("x + y", "u8", "s32", lambda x, y: x + y),
    ("x * y - 1", "s8", "s32", lambda x, y: (x * y).astype("i4") - 1),
    ("x / y", "s32", "s32", quotient),
    ("x % y", "s64", "s64", np.fmod),
    ("x / y + x % y", "u32", "u32", lambda x, y: x // y + x % y),
    ("x >> 3", "s16", "s16", lambda x, y: x >> 3),
    ("(x >> 3) << 1", "u64", "u64", lambda x, y: x >> 3 << 1),
    ("(x & y) ^ ~x", "u16", "u16", lambda x, y: (x & y) ^ ~x),
    ("x & 1 == 0", "s32", "s32", lambda x, y: x % 2 == 0),
    ("x < y", "u32", "bool", lambda x, y: x < y),
    ("x < 0 && y > 0 || x == y", "s32", "f32", lambda x, y: (x < 0) & (y > 0) | (x == y)),
    ("x > y ? -x : y", "s32", "s64", lambda x, y: np.where(x > y, -x, y)),
    ("__min(x, y) + __max(x, 5)", "u8", "s32", lambda x, y: np.minimum(x, y) + np.int32(5).clip(x)),
    ("cdiv(x, 8)", "u16", "s32", lambda x, y: (x.astype("i4") + 7) // 8),
    (
        "(t - 3) / 2 + (t - 3) % 4",
        "s32",
        "s32",
        lambda x, y: quotient(T - 3, 2) + np.fmod(T - 3, 4),
    ),
    ("__to<s8>(t * 5) + t", "s32", "s32", lambda x, y: (T * 5).astype("i1") + T),
    ("__to<u8>(t * 5) + t", "s32", "s32", lambda x, y: (T * 5).astype("u1") + T),
    ("__to<s32>(x * t) < t", "s32", "s32", lambda x, y: (x * T).astype("i4") < T),
    ("x", "s64", "f32", lambda x, y: x),
    ("x", "u64", "f64", lambda x, y: x),
    ("x", "s32", "u8", lambda x, y: x),
    ("x", "f64", "f16", lambda x, y: x),
    ("x", "f32", "bf16", lambda x, y: x),
    ("x * 3", "f32", "s8", lambda x, y: np.trunc(x * 3).clip(-128, 127)),
    ("x", "f16", "u32", lambda x, y: np.trunc(x).clip(0)),
    ("x > 0 ? nan : -inf", "f32", "s32", lambda x, y: np.where(x > 0, 0, -(2**31))),
    ("x * y + x", "f32", "f32", lambda x, y: x * y + x),
    ("x / y-1.0f", "f32", "f32", lambda x, y: x / y - 1),
    ("x * 1.2345678901234e-7", "f64", "f64", lambda x, y: x * 1.2345678901234e-7),
    ("x * 0.1", "f32", "f64", lambda x, y: x.astype("f8") * 0.1),
    ("x * y + 1", "f16", "f32", lambda x, y: x * y + 1),
    ("x * y - x", "bf16", "f32", lambda x, y: x * y - x),
    ("x + __to<bf16>(y)", "f16", "f32", lambda x, y: f32(x) + f32(y.astype(dtype_of("bf16")))),
    ("__sqrt(__fabs(x))", "f32", "f32", lambda x, y: np.sqrt(np.abs(x))),
    ("__floor(x) + __ceil(y)", "f32", "f32", lambda x, y: np.floor(x) + np.ceil(y)),
]
CLOSE = {
    "__exp(x)": np.exp,
    "__log1p(x * x)": lambda x: np.log1p(x * x),
    "__sin(x) + 2": lambda x: np.sin(x) + 2,
    "__pow(2.5f, x)": lambda x: 2.5**x,
    "__sigmoid(x)": lambda x: 1 / (1 + np.exp(-x)),
    "__erf(x)": np.vectorize(math.erf),
    "__gelu(x)": lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
}
T = np.arange(64)

FUNCTION = """
__co__ void {0}(global {2} [64] xs, global {2} [64] ys, global {3} [64] out) {{
  parallel t by 64 {{
    x = xs.at(t);
    y = ys.at(t);
    out.at(t) = {1};
  }}
}}
"""


@pytest.fixture
def kernels(build, arch):
    functions = [FUNCTION.format(f"exact_{i}", *row) for i, row in enumerate(EXACT)]
    functions += [FUNCTION.format(f"close_{i}", text, "f32", "f32") for i, text in enumerate(CLOSE)]
    return build("".join(functions), arch=arch)


@pytest.mark.parametrize("index", range(len(EXACT)), ids=[" ".join(row[:3]) for row in EXACT])
def test_exact(kernels, index):
    _, operand, result, reference = EXACT[index]
    dtype, out, rng = dtype_of(operand), np.zeros(64, dtype_of(result)), np.random.default_rng(0)
    if dtype.kind in "iu":
        x, y = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, 64), dtype)
        y = y >> (T % 7).astype(dtype) | 1
    else:
        x, y = rng.uniform(-100, 100, (2, 64)).astype(dtype)
    getattr(kernels, f"exact_{index}")(x, y, out)
    assert_array_equal(out, reference(x, y).astype(out.dtype))


@pytest.mark.parametrize(("index", "text"), list(enumerate(CLOSE)))
def test_math_functions(kernels, index, text):
    x, out = np.linspace(-2, 5, 64, dtype=f32), np.zeros(64, f32)
    getattr(kernels, f"close_{index}")(x, x, out)
    assert_allclose(out, CLOSE[text](x.astype("f8")), 1e-5)
