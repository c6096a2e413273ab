"""Single instructions against exact arithmetic."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from ptx_snippets import apply, per_thread

FLOATS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
}
ROUNDINGS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}


def random_bits(dtype, count, seed):
    return np.frombuffer(np.random.default_rng(seed).bytes(8 * count), dtype)[:count]


def random_floats(dtype, count, seed):
    """Short and long fractions, so that there are ties as well as inexact results."""
    rng = np.random.default_rng(seed)
    fractions = rng.integers(1, 2 ** rng.integers(1, 54, count)).astype(np.float64)
    values = np.ldexp(np.frexp(fractions)[0], rng.integers(-20, 15, count))
    return (values * rng.choice([-1, 1], count)).astype(dtype)


def round_to(value, dtype, mode):
    info = ml_dtypes.finfo(dtype)
    value = Fraction(value)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    result = ROUNDINGS[mode](value / unit) * unit
    if abs(result) <= float(info.max):
        return float(result)
    inward = mode in ("rz", "rp" if value < 0 else "rm")
    return math.copysign(float(info.max) if inward else math.inf, value)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual.astype(np.float64), np.asarray(expected, np.float64))


@pytest.mark.parametrize(
    ("mode", "type"),
    [*((m, t) for m in ROUNDINGS for t in ("f32", "f64")), ("rn", "f16"), ("rn", "bf16")],
)
def test_rounded_arithmetic(context, mode, type):
    dtype = FLOATS[type]
    a, b, c = (random_floats(dtype, 300, seed) for seed in range(3))
    exact = [[Fraction(float(x)) for x in row] for row in zip(a, b, c, strict=True)]
    operations = {
        "add": ((a, b), lambda x, y, _: x + y),
        "mul": ((a, b), lambda x, y, _: x * y),
        "fma": ((a, b, c), lambda x, y, z: x * y + z),
    }
    if type in ("f32", "f64"):
        operations["div"] = ((a, b), lambda x, y, _: x / y)
    for name, (operands, function) in operations.items():
        actual = apply(context, f"{name}.{mode}.{type}", dtype, *operands)
        assert_same(actual, [round_to(function(*row), dtype, mode) for row in exact])


def test_half_fma_rounds_once(context):
    a, b, c = np.array([[1.5], [1 + 2**-7], [-(2.0**-100)]], ml_dtypes.bfloat16)
    assert_same(apply(context, "fma.rn.bf16", a.dtype, a, b, c), [1.5 + 2**-7])


@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize("target", ["f16", "bf16", "f32"])
def test_narrowing(context, mode, target):
    dtype = FLOATS[target]
    floats = random_floats(np.float64, 500, 3) * np.resize([1, 1e-3, 1e3, 1e-36, 1e36], 500)
    integers = random_bits(np.int64, 512, 4) >> np.arange(512) % 64
    for source, values in ("f64", floats), ("s64", integers), ("u64", integers.view(np.uint64)):
        actual = apply(context, f"cvt.{mode}.{target}.{source}", dtype, values)
        assert_same(actual, [round_to(x.item(), dtype, mode) for x in values])


@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64])
def test_float_to_integer(context, mode, dtype):
    info = np.iinfo(dtype)
    values = np.append(random_floats(np.float32, 200, 5), np.float32([1e30, -1e30, 0.5, 2.5]))
    target = f"{'s' if info.min else 'u'}{info.bits}"
    actual = apply(context, f"cvt.{mode}i.{target}.f32", dtype, values)
    expected = [min(max(ROUNDINGS[mode](float(x)), info.min), info.max) for x in values]
    assert actual.tolist() == expected


@pytest.mark.parametrize("type", ["e4m3", "e5m2"])
def test_every_fp8_conversion(context, type):
    dtype = FLOATS[type]
    pairs = np.arange(256, dtype=np.uint8).view(np.uint16)
    widened = apply(context, f"cvt.rn.f16x2.{type}x2", np.uint32, pairs)
    assert_same(widened.view(np.float16), pairs.view(dtype))

    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    limit = float(ml_dtypes.finfo(dtype).max)
    narrowed = apply(context, f"cvt.rn.satfinite.{type}x2.f16x2", np.uint16, halves.view(np.uint32))
    with np.errstate(invalid="ignore"):
        assert_same(
            narrowed.view(dtype), halves.astype(np.float32).clip(-limit, limit).astype(dtype)
        )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("add.sat.s32 %r0, 0x7fffffff, 5;", 0x7FFFFFFF),
        ("mov.b32 %r1, 0x1ffff; add.u16x2 %r0, %r1, %r1;", 0x0002FFFE),
        ("add.cc.u32 %r1, -1, 1; addc.u32 %r0, 2, 3;", 6),
        ("sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 9, 3;", 5),
        ("mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, 4, 10;", 14),
        ("mul24.hi.s32 %r0, 0xffffff, 0x20000;", 0xFFFFFFFE),
        ("sad.s32 %r0, -3, 4, 10;", 17),
        ("dp4a.s32.u32 %r0, 0x010203ff, 0x010101ff, 1000;", 751),
        ("dp2a.hi.u32.s32 %r0, 0x00020003, 0xff040000, 0;", 10),
        ("max.relu.s32 %r0, -4, -2;", 0),
        ("div.s32 %r0, 0x80000000, -1;", 0x80000000),
        ("shl.b32 %r0, 1, 32;", 0),
        ("shr.s32 %r0, -8, 100;", 0xFFFFFFFF),
        ("shf.l.wrap.b32 %r0, 0xf0000000, 1, 36;", 0x1F),
        ("shf.r.clamp.b32 %r0, 1, 2, 36;", 2),
        ("bfe.s32 %r0, 0x00000a00, 8, 4;", 0xFFFFFFFA),
        ("bfe.u32 %r0, 0xf0000000, 30, 8;", 3),
        ("bfi.b32 %r0, 0xab, -1, 4, 8;", 0xFFFFFABF),
        ("bfind.s32 %r0, -16;", 3),
        ("bfind.shiftamt.u32 %r0, 16;", 27),
        ("bmsk.clamp.b32 %r0, 30, 4;", 0xC0000000),
        ("szext.wrap.s32 %r0, 0x1c, 4;", 0xFFFFFFFC),
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x68;", 0x68),
        ("prmt.b32 %r0, 0x33221180, 0x77665544, 0x7851;", 0x77FF5511),
        ("prmt.b32.b4e %r0, 0x33221100, 0x77665544, 1;", 0x66770011),
        ("slct.b32.f32 %r0, 1, 2, 0f80000000;", 1),
        ("set.ltu.u32.f32 %r0, 0f7fc00000, 0f00000000;", 0xFFFFFFFF),
        (
            "mov.b32 %r1, 0x3c004000; mov.b32 %r2, 0x40003c00; set.lt.f16x2.f16x2 %r0, %r1, %r2;",
            0x3C000000,
        ),
        ("setp.ne.f32 %p0|%p1, 0f7fc00000, 1.0; selp.b32 %r0, 1, 0, %p1;", 1),
        ("testp.subnormal.f32 %p0, 0f00000001; selp.b32 %r0, 1, 0, %p0;", 1),
        ("min.f32 %r0, 0f00000000, 0f80000000;", 0x80000000),
        ("max.f32 %r0, 0f7fc00000, 1.0;", 0x3F800000),
        ("max.NaN.f32 %r0, 0f7fc00000, 1.0;", 0x7FFFFFFF),
        ("mul.ftz.f32 %r0, 0f80800000, 0.5;", 0x80000000),
        ("add.sat.f32 %r0, 0.75, 0.5;", 0x3F800000),
        ("mov.b32 %r1, 0xbc003c00; fma.rn.relu.f16x2 %r0, %r1, %r1, %r1;", 0x00004000),
        ("cvt.rn.relu.bf16x2.f32 %r0, 2.0, -1.0;", 0x40000000),
        ("cvt.rna.tf32.f32 %r0, 0f3f801000;", 0x3F802000),
        ("cvt.rzi.s32.f32 %r0, 0f7fc00000;", 0),
        ("cvt.sat.s8.s32 %r0, -300;", 0xFFFFFF80),
        ("cvt.rmi.f32.f32 %r0, -0.5;", 0xBF800000),
    ],
)
def test_worked_example(context, code, expected):
    assert per_thread(context, code, threads=1).view(np.uint32)[0] == expected
