"""`dma.add` and its kin, from parallel blocks into overlapping windows."""

import ml_dtypes
import numpy as np
import pytest
from tilings import Tiling

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
FLOATS["f8_e4m3"] = ml_dtypes.float8_e4m3fn
INTEGERS = {f"{s}{n}": np.dtype(f"{k}{n // 8}") for s, k in ("si", "uu") for n in (8, 16, 32, 64)}
DTYPES = FLOATS | INTEGERS | {"bool": np.bool_}
ARITHMETIC = {"add": np.add, "min": np.minimum, "max": np.maximum}
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
TILING = Tiling((48,), step=(13,), low=(5,), high=(0,))

FUNCTION = """
__co__ void {kind}_{type}(global {type} [N] a, global {type} [M] frames, global {type} [8] few) {{
  parallel p by M / 48 : block {{
    dma.{kind} frames.subspan(48).at(p) => a.{tiling}.at(p);
    if (p == 0) {{
      s = dma.copy few => shared;
      parallel t by 4 : thread
        dma.{kind} frames.subspan(8).at(t) => s.data;
      dma.copy s.data => few;
    }}
  }}
}}
"""


def get_kinds(type):
    return (ARITHMETIC if type != "bool" else {}) | (BITWISE if type not in FLOATS else {})


def draw(rng, type, count):
    # Sums of the floats are exact, so their order does not matter.
    if type in FLOATS:
        return rng.integers(-3, 4, count).astype(DTYPES[type])
    return rng.integers(0, 2 if type == "bool" else 2**64, count, np.uint64).astype(DTYPES[type])


@pytest.mark.parametrize("type", DTYPES)
def test_every_kind_in_global_and_shared_memory(build, arch, type):
    if (arch, type) == ("sm_80", "f8_e4m3"):
        arch = "sm_89"
    kinds, rng = get_kinds(type), np.random.default_rng(0)
    source = "".join(FUNCTION.format(kind=kind, type=type, tiling=TILING) for kind in kinds)
    kernels = build(source, arch=arch)
    for kind, combine in kinds.items():
        a, few = draw(rng, type, 101), draw(rng, type, 8)
        frames = draw(rng, type, TILING.grid(a)[0] * 48)
        if type in FLOATS and kind != "add":
            frames[[3, 70]] = np.nan
        expected = TILING.store(a, frames.reshape(-1, 48), combine)
        expected_few = combine.reduce([few, *frames[:32].reshape(4, 8)], dtype=few.dtype)
        getattr(kernels, f"{kind}_{type}")(a, frames, few)
        wide = float if type in FLOATS else a.dtype
        np.testing.assert_array_equal(a.astype(wide), expected.astype(wide), kind)
        np.testing.assert_array_equal(few.astype(wide), expected_few.astype(wide), kind)


@pytest.mark.parametrize(("type", "instruction"), [("f32", "v4.f32"), ("f16", "noftz.v8.f16")])
def test_hopper_adds_vectors(build, type, instruction):
    source = FUNCTION.format(kind="add", type=type, tiling=TILING)
    assert f"red.global.add.{instruction}" in build(source).ptx


@pytest.mark.parametrize(("kind", "type"), [("xor", "f32"), ("add", "bool")])
def test_a_kind_that_the_type_lacks_is_refused(compile_error, kind, type):
    errors = compile_error(FUNCTION.format(kind=kind, type=type, tiling=TILING))
    assert f"kernel.co:4:5: error: an atomic {kind} cannot combine {type}" in errors
