"""Reductions and scans against NumPy: random ones, and the edges by name."""

import os
import random
import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "s8": np.int8,
    "u8": np.uint8,
    "s16": np.int16,
    "s32": np.int32,
    "u32": np.uint32,
    "s64": np.int64,
    "u64": np.uint64,
}
WIDER = {"f16": "f32", "bf16": "f32", "f32": "f64", "s8": "s32", "u8": "u32", "s32": "s64"}
MONOIDS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
SOURCES = ["global", "dynamic", "overhang", "shared", "local", "frag", "accumulator"]
DESTS = ["global", "shared", "local", "frag"]
OPERATIONS = [
    *(f"reduce_{monoid}{acc}" for monoid in MONOIDS for acc in ("", ".acc")),
    *(f"scan_{monoid}" for monoid in MONOIDS),
    *["reduce_dot", "reduce_dot.acc", "reduce_argmax", "reduce_argmin"],
]
# CROQ_TEST_SEEDS=100 searches further.
SEEDS = range(int(os.environ.get("CROQ_TEST_SEEDS", "4")))


def is_float(name):
    return "f" in name


def identity(monoid, name):
    if monoid in ("sum", "prod"):
        return int(monoid == "prod")
    limits = (-np.inf, np.inf) if is_float(name) else None
    low, high = limits or (np.iinfo(DTYPES[name]).min, np.iinfo(DTYPES[name]).max)
    return low if monoid == "max" else high


@dataclass
class Fold:
    operation: str
    source: str
    dest: str
    source_type: str
    dest_type: str
    shape: list[int]
    axes: list[int]
    threads: int | None

    @classmethod
    def draw(cls, rng, operation, source):
        dest = rng.choice(DESTS)
        source_type = rng.choice(["f32", "f16", "s32"] if source == "accumulator" else [*DTYPES])
        dest_type = rng.choice([source_type, WIDER.get(source_type, source_type)])
        limit = 100 if "local" in (source, dest) else 3000 if "frag" in (source, dest) else 9000
        extents = [1, 2, 3, 5, 8, 12, 16, 31, 32, 48, 64, 100, 192, 257, 1000, 5000]
        while True:
            shape = rng.choices(extents, k=2 if source == "accumulator" else rng.randint(1, 3))
            if np.prod(shape) <= limit and (source != "accumulator" or max(shape) <= 192):
                break
        count = 1 if re.search("scan|arg", operation) else rng.randint(1, len(shape))
        threads = rng.choice([None, None, 32, 96, 128, 160] + [7, 48] * (source != "accumulator"))
        axes = rng.sample(range(len(shape)), count)
        return cls(operation, source, dest, source_type, dest_type, shape, axes, threads)

    @property
    def monoid(self):
        return re.search("sum|prod|max|min|$", self.operation)[0] or "sum"

    @property
    def result_shape(self):
        kept = [extent for axis, extent in enumerate(self.shape) if axis not in self.axes]
        return self.shape if "scan" in self.operation else kept or [1]

    def prepare_source(self):
        """The statements that make the source, and its name."""
        tile = f"x.subspan({', '.join(map(str, self.shape))})"
        if self.source in ("global", "dynamic", "overhang"):
            return "", tile if self.source == "overhang" else "x"
        if self.source != "accumulator":
            return f"{self.source} {self.source_type} {self.shape} v; copy(v, x);", "v"
        operand = "s8" if self.source_type == "s32" else "f16"
        return (
            f"shared {operand} [{self.shape[0]}, 32] a {{0}};"
            f"shared {operand} [{self.shape[1]}, 32] b {{0}};"
            f"frag {self.source_type} {self.shape} v; copy(v, x); mma.row.row v, a, b;"
        ), "v"

    def program(self, name):
        before, source = self.prepare_source()
        results = {"y": self.dest_type} | ({"at": "s32"} if "arg" in self.operation else {})
        names, after = [*results], ""
        if self.dest != "global":
            names = [f"own_{result}" for result in results]
            for result, element in results.items():
                before += f"{self.dest} {element} {self.result_shape} own_{result};"
                after += f"copy({result}, own_{result});"
            before += "copy(own_y, y);" * self.operation.endswith(".acc")
        operands = [*names, *[source] * (1 + ("dot" in self.operation)), *map(str, self.axes)]
        is_dynamic = self.source in ("dynamic", "overhang")
        shape = f"[{', '.join('ABC'[: len(self.shape)])}]" if is_dynamic else self.shape
        return f"""
__co__ void {name}(global {self.source_type} {shape} x,
                   global {self.dest_type} {self.result_shape} y,
                   global s32 {self.result_shape} at) {{
  parallel p by 1 : block {{
    {f"parallel t by {self.threads} : thread {{}}" if self.threads else ""}
    {before}
    {self.operation}({", ".join(operands)});
    {after}
  }}
}}"""

    def draw_values(self, rng, shape, name):
        """Values whose fold is exact in any order."""
        if self.monoid in ("max", "min"):
            # With zeros in place of the identity, these would fold to zero.
            low = -50 if self.monoid == "max" and name[0] != "u" else 1
            values = rng.integers(low, low + 49, shape).astype(np.float64)
            if is_float(name) and rng.random() < 0.5:
                values[rng.random(shape) < 2 / values.size] = np.nan
                values[0] = identity(self.monoid, name) if len(shape) > 1 else values[0]
            return values.astype(DTYPES[name])
        values = rng.choice([1, 1 if name[0] == "u" else -1], shape)
        rare = rng.random(shape) < (6 if self.monoid == "prod" else 100) / values.size
        if is_float(name):
            return (values * (1 + rare if self.monoid == "prod" else rare)).astype(DTYPES[name])
        return (values * (2 * rng.integers(0, 50, shape) + 1)).astype(DTYPES[name])

    def check(self, function, rng):
        dtype, fold, axis = DTYPES[self.dest_type], MONOIDS[self.monoid], self.axes[0]
        shape = self.shape
        if self.source == "overhang":
            shape = [rng.integers(1, extent + 1) for extent in shape]
        x = self.draw_values(rng, shape, self.source_type)
        y = self.draw_values(rng, self.result_shape, self.dest_type)
        at = np.full(self.result_shape, -1, np.int32)

        exact = np.float64 if is_float(self.dest_type) else dtype
        whole = np.full(self.shape, identity(self.monoid, self.dest_type), exact)
        whole[tuple(map(slice, shape))] = x.astype(exact)
        whole = whole * whole if "dot" in self.operation else whole
        if "scan" in self.operation:
            expected = fold.accumulate(whole, axis, exact)
        else:
            expected = fold.reduce(whole, tuple(self.axes), exact).reshape(y.shape)
        if self.operation.endswith(".acc"):
            expected = fold(expected, y.astype(exact))

        function(x, y, at)
        np.testing.assert_array_equal(
            y.astype(exact), expected.astype(dtype).astype(exact), str(self)
        )
        if "arg" in self.operation:
            positions = getattr(whole, f"arg{self.monoid}")(axis).reshape(at.shape)
            np.testing.assert_array_equal(at, positions, str(self))


def check_folds(build, arch, folds, seed=0):
    kernels = build("\n".join(fold.program(f"case{i}") for i, fold in enumerate(folds)), arch)
    rng = np.random.default_rng(seed)
    for i, fold in enumerate(folds):
        for _ in range(2):
            fold.check(getattr(kernels, f"case{i}"), rng)
    return kernels.ptx.split(".entry")[1:]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_folds(build, seed):
    rng = random.Random(seed)
    folds = [
        Fold.draw(rng, operation, SOURCES[(seed * 2 + i) % len(SOURCES)])
        for i, operation in enumerate(OPERATIONS)
    ]
    check_folds(build, ["sm_80", "sm_90a"][seed % 2], folds, seed)


def test_down_the_columns_of_an_accumulator(build, arch):
    folds = [
        Fold(operation, "accumulator", "global", "f32", "f32", [128, 72], [0], None)
        for operation in ["reduce_sum", "reduce_argmax", "scan_max"]
    ]
    check_folds(build, arch, folds)


def test_instructions(build):
    def fold(element, shape, threads):
        return Fold("reduce_max", "frag", "global", element, element, shape, [1], threads)

    folds = [fold("u32", [1, 256], 32), fold("f32", [4, 128], 128), fold("f32", [1, 1024], 128)]
    integers, warp_per_row, block_per_row = check_folds(build, "sm_80", folds)
    assert ("redux.sync.max.u32" in integers, "shfl" in integers) == (True, False)
    assert (warp_per_row.count("shfl"), ".shared" in warp_per_row) == (5, False)
    assert len(re.findall(r"bar(rier)?\.sync", block_per_row)) == 1


EDGES = """
__co__ void rows(global f32 [R, C] x, global f32 [7, R] y, global s32 [2, R] at) {
  parallel p by 1 : block {
#define ROW(a, i) a.subspan(1, R).at(i, 0).sqz()
    // The view's last column is outside x.
    wider = x.subspan(R, C + 1);
    reduce_sum(ROW(y, 0), wider, 1);
    reduce_prod(ROW(y, 1), wider, 1);
    reduce_argmax(ROW(y, 2), ROW(at, 0), wider, 1);
    reduce_argmin(ROW(y, 3), ROW(at, 1), wider, 1);
    reduce_dot(ROW(y, 4), wider, wider, 1);
    reduce_sum.acc(ROW(y, 5), wider, 1);
    reduce_max(ROW(y, 6), x.eachtile(R, C + 1).fill(0).at(0, 0), 1);
  }
}

__co__ void running(global s32 [R, C] x, global s32 [R, C] across, global s32 [R, C] down) {
  parallel p by 1 : block {
    scan_sum(across, x, 1);
    scan_min(down, x, 0);
  }
}

__co__ void any_threads(global s32 [N] x, int threads, global s32 [1] total) {
  parallel p by 1 : block {
    parallel t by threads : thread {}
    reduce_sum(total, x, 0);
  }
}
"""


def fold_rows(build, x):
    x = np.array(x, np.float32)
    y, at = np.full((7, len(x)), 10, np.float32), np.full((2, len(x)), -1, np.int32)
    build(EDGES).rows(x, y, at)
    names = ["sum", "prod", "max", "min", "dot", "onto 10", "max with 0", "argmax", "argmin"]
    return dict(zip(names, [*y.tolist(), *at.tolist()], strict=True))


def test_worked_values(build):
    assert fold_rows(build, [[1, -2, 3], [-4, -5, -6]]) == {
        "sum": [2, -15],
        "prod": [-6, -120],
        "max": [3, -4],
        "min": [-2, -6],
        "dot": [14, 77],
        "onto 10": [12, -5],
        "max with 0": [3, 0],
        "argmax": [2, 0],
        "argmin": [1, 2],
    }


def test_infinities_nans_and_ties(build):
    x = np.full((4, 700), -np.inf)
    x[1], x[2], x[3] = np.inf, -3, -3
    x[2, [699, 130, 515]] = -1
    x[3, [600, 333]] = np.nan
    results = fold_rows(build, x)
    np.testing.assert_array_equal(results["max"], [-np.inf, np.inf, -1, np.nan])
    np.testing.assert_array_equal(results["min"], [-np.inf, np.inf, -3, np.nan])
    assert (results["argmax"], results["argmin"]) == ([0, 0, 130, 333], [0, 0, 0, 333])


def test_empty_rows_give_the_identity(build):
    results = fold_rows(build, np.zeros((1, 0)))
    assert [results[name] for name in MONOIDS] == [[0], [1], [-np.inf], [np.inf]]


@pytest.mark.parametrize("shape", [(1, 5000), (70, 3), (9, 515), (0, 4)])
def test_scans_of_any_length(build, shape):
    x = np.random.default_rng(0).integers(-1000, 1000, shape, np.int32)
    across, down = np.zeros_like(x), np.zeros_like(x)
    build(EDGES).running(x, across, down)
    np.testing.assert_array_equal(across, x.cumsum(1))
    np.testing.assert_array_equal(down, np.minimum.accumulate(x))


@pytest.mark.parametrize("threads", [1, 33, 128])
def test_symbolic_thread_count(build, threads):
    total = np.zeros(1, np.int32)
    build(EDGES).any_threads(np.arange(300, dtype=np.int32), threads, total)
    assert total[0] == 299 * 150


GROUPS = """
// Each group takes as many rounds as its number, so they drift apart.
#define FOLD(name, levels)                                                              \\
  __co__ void name(global f32 [3, 4, WIDTH] x, global f32 [3, 4] y, global f32 [3, 4, WIDTH] z) { \\
    parallel p by 1 : block, levels                                                     \\
      foreach round in g + 2 {                                                          \\
        row = x.subspan(1, 1, WIDTH).at(g, round, 0);                                   \\
        reduce_sum(y.subspan(1, 1).at(g, round), row, 2);                               \\
        scan_max(z.subspan(1, 1, WIDTH).at(g, round, 0), row, 2);                       \\
      }                                                                                 \\
  }
#define WIDTH 600
FOLD(warpgroups, g by 3 : group-4)
FOLD(warps, g by 3 : group)
FOLD(threads, g by 3 : thread)

__co__ void halves(global f32 [2, WIDTH] x, global f32 [2] y) {
  parallel p by 1 : block, t by 128 : thread {
    inthreads.async (t < 64) reduce_sum(y.subspan(1).at(0), x.subspan(1, WIDTH).at(0, 0), 1);
    inthreads.async (t >= 64) reduce_sum(y.subspan(1).at(1), x.subspan(1, WIDTH).at(1, 0), 1);
  }
}
"""


@pytest.mark.parametrize("name", ["warpgroups", "warps", "threads"])
def test_groups_fold_independently(build, name):
    x = np.random.default_rng(0).integers(-99, 99, (3, 4, 600)).astype(np.float32)
    y, z = np.zeros((3, 4), np.float32), np.zeros_like(x)
    getattr(build(GROUPS, seed=1), name)(x, y, z)
    done = np.tri(3, 4, 1)
    np.testing.assert_array_equal(y, x.sum(2) * done)
    np.testing.assert_array_equal(z, np.maximum.accumulate(x, 2) * done[..., None])


def test_halves_of_a_block_fold_independently(build):
    x, y = np.arange(1200, dtype=np.float32).reshape(2, 600), np.zeros(2, np.float32)
    build(GROUPS, seed=1).halves(x, y)
    np.testing.assert_array_equal(y, x.sum(1))
