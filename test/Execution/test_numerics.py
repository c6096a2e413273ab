"""Conversions between all scalar types, and every math built-in, on the host and in kernels."""

import math

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

FP8 = {"f8_e4m3": ml_dtypes.float8_e4m3fn, "f8_e5m2": ml_dtypes.float8_e5m2}
TYPES = {
    "bool": np.bool_,
    **{f"s{bits}": np.dtype(f"int{bits}").type for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}").type for bits in (8, 16, 32, 64)},
    **FP8,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
PLACES = {"host": "foreach i in N", "kernel": "parallel i by N"}


def convert(x, dtype):
    """What Croq's rules make of the Python number `x`."""
    if dtype == np.bool_:
        return x != 0
    if np.issubdtype(dtype, np.integer):
        info = np.iinfo(dtype)
        if isinstance(x, float):
            return 0 if math.isnan(x) else int(min(max(x, info.min), info.max))
        return (x - info.min) % 2**info.bits + info.min
    if dtype in FP8.values() and not math.isnan(x):
        largest = float(ml_dtypes.finfo(dtype).max)
        x = min(max(x, -largest), largest)
    with np.errstate(over="ignore"):
        return float(np.float64(x).astype(dtype))


def write_conversions(place):
    """Each function converts its input to all types, and those to f64 or s64, which hold them."""
    return "".join(
        f"__co__ void from_{source}({source} [N] x, f64 [T, N] floats, s64 [T, N] integers) {{"
        f"{PLACES[place]} {{"
        + "".join(
            f"{'floats' if 'f' in target else 'integers'}.at({row}, i) = __to<{target}>(x.at(i));"
            for row, target in enumerate(TYPES)
        )
        + "}}\n"
        for source in TYPES
    )


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("source", TYPES)
def test_each_type_converts_to_each(build, source, place):
    samples = [0, 1, -1, 19, 127, -129, 300, 70000, -(2**33), 2**62]
    if "f" in source:
        samples += [0.3, -2.75, 1e-3, 1e30, math.inf, -math.inf, math.nan]
    x = np.array([convert(sample, TYPES[source]) for sample in samples], TYPES[source])
    floats, integers = (np.zeros((len(TYPES), len(x)), dtype) for dtype in (np.float64, np.int64))
    getattr(build(write_conversions(place)), f"from_{source}")(x, floats, integers)
    values = [float(value) if "f" in source else int(value) for value in x]
    for row, (target, dtype) in enumerate(TYPES.items()):
        expected = [convert(value, dtype) for value in values]
        if "f" in target:
            assert_array_equal(floats[row], expected, target)
        else:
            assert_array_equal(integers[row], [convert(n, np.int64) for n in expected], target)


ROUNDING = """
__co__ void narrow(global WIDE [N] x, global TYPE [N] y) {
  parallel by 1 : block apply i in x.span y.at(i) = x.at(i);
}
__co__ void widen(global TYPE [256] x, global WIDE [256] y) {
  parallel by 1 : block {
    frag WIDE [256] v;
    copy(v, x);
    copy(y, v);
  }
}
"""


@pytest.mark.parametrize("wide", ["f32", "f64"])
@pytest.mark.parametrize("name", FP8)
def test_fp8_needs_no_instructions_of_its_own(build, name, wide):
    kernels = build(ROUNDING, "sm_80", {"TYPE": name, "WIDE": wide})
    every, values = np.arange(256, dtype=np.uint8).view(FP8[name]), np.zeros(256, TYPES[wide])
    kernels.widen(every, values)
    assert_array_equal(values, every.astype(values.dtype))

    # Each tie goes to the even code, and its neighbours to the nearer one.
    finite = values[:128][np.isfinite(values[:128])]
    ties, codes = (finite[:-1] + finite[1:]) / 2, np.arange(len(finite) - 1)
    x = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    expected = np.concatenate([codes, codes + codes % 2, codes + 1])
    y = np.zeros(2 * len(x), FP8[name])
    kernels.narrow(np.concatenate([x, -x]), y)
    assert_array_equal(y.view(np.uint8), np.concatenate([expected, expected + 128]))


def test_fp8_constants_saturate_too(build):
    kernels = build("""
    __co__ f32 f() { return __to<f8_e4m3>(1000.0f) + __to<f8_e5m2>(-1e6); }""")
    assert kernels.f() == 448 - 57344


BUILTINS = {
    **{
        f"__{name}(x)": getattr(np, name)
        for name in "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh".split()  # noqa: SIM905
    },
    "__asin(x)": np.arcsin,
    "__acos(x)": np.arccos,
    "__atan(x)": np.arctan,
    "__atan2(x, x - 1)": lambda x: np.arctan2(x, x - 1),
    "__pow(x, x + 2)": lambda x: x ** (x + 2),
    "__rsqrt(x)": lambda x: x**-0.5,
    "__frcp_rn(x)": lambda x: 1 / x,
    "__fmaf(x, x, 3)": lambda x: x * x + 3,
    "__exp2f(x)": np.exp2,
    "__ceil(9 * x)": lambda x: np.ceil(9 * x),
    "__floor(-9 * x)": lambda x: np.floor(-9 * x),
    "__round(-2.5f + 0 * x)": lambda x: np.full_like(x, -3),
    "__fabs(x - 0.5f)": lambda x: np.abs(x - 0.5),
    "__sign(x - 0.5f)": lambda x: np.sign(x - 0.5),
    "__isfinite(x / __floor(2 * x))": lambda x: x >= 0.5,
    "__sigmoid(x)": lambda x: 1 / (1 + np.exp(-x)),
    "__softplus(x)": lambda x: np.log1p(np.exp(x)),
    "__erf(x)": np.vectorize(math.erf),
    "__gelu(x)": lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
    "__min(x, 0.5f) + __max(x, nan)": lambda x: np.minimum(x, 0.5) + x,
    "__alignup(i, 4) * 100 + __aligndown(i, 3)": lambda x: [
        -(-i // 4) * 400 + i // 3 * 3 for i in range(len(x))
    ],
}
MATH = (
    "__co__ void f(TYPE [N] xs, TYPE [B, N] ys) { PLACE { x = xs.at(i);"
    + "".join(f"ys.at({row}, i) = {text};" for row, text in enumerate(BUILTINS))
    + "} }"
)


@pytest.mark.parametrize(
    ("name", "place", "flags", "tolerance"),
    [
        ("f32", "host", (), 1e-6),
        ("f64", "host", (), 1e-13),
        ("f32", "kernel", (), 1e-6),
        ("f64", "kernel", (), 1e-13),
        ("f16", "kernel", (), 2e-3),
        ("f32", "kernel", ("--fast-math",), 1e-4),
    ],
)
def test_every_builtin(build, name, place, flags, tolerance):
    x = np.linspace(0.07, 0.93, 10).astype(TYPES[name])
    y = np.zeros((len(BUILTINS), len(x)), x.dtype)
    build(MATH, defines={"TYPE": name, "PLACE": PLACES[place]}, flags=flags).f(x, y)
    for row, (text, reference) in zip(y, BUILTINS.items(), strict=True):
        assert_allclose(row, reference(x.astype(np.float64)), tolerance, err_msg=text)


def test_only_fast_math_fuses_and_approximates(build):
    source = """
    __co__ void f(global f32 [3, 32] a) {
      parallel t by 32 a.at(0, t) = __sqrt(a.at(0, t) * a.at(1, t) + 1) / a.at(2, t);
    }"""
    exact, fast = build(source).ptx, build(source, flags=["--fast-math"]).ptx
    for instruction in ("fma.rn.f32", "sqrt.approx", "div.approx"):
        assert instruction in fast
        assert instruction not in exact
