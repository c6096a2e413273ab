"""Random collections of tiles, loaded and stored by every route, against NumPy."""

import dataclasses
import os

import ml_dtypes
import numpy as np
import pytest
from tilings import Tiling, commas

# CROQ_WINDOW_SEEDS=100 searches further.
SEEDS = range(int(os.environ.get("CROQ_WINDOW_SEEDS", "3")))
RANKS = range(1, 6)
DTYPES = {
    "u8": np.uint8,
    "s16": np.int16,
    "s32": np.int32,
    "u64": np.uint64,
    "f8_e4m3": ml_dtypes.float8_e4m3fn,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}

# `{window}` is a tile of the collection, and `{row}` its place in a stack of all tiles.
LOADS = [
    ("", "dma.copy {window} => {row};"),
    ("", "w = dma.copy {window} => shared; dma.copy w.data => {row};"),
    (": pipeline(2)", "w = dma.copy {window} => shared; dma.copy w.data => {row};"),
    ("", "apply {{{element}}} in {window}.span {row}.at({element}) = {window}.at({element});"),
]
STORES = [
    ("", "dma.copy {row} => {window};"),
    ("", "w = dma.copy {row} => shared; dma.copy w.data => {window};"),
    (": pipeline(3)", "w = dma.copy {row} => shared; dma.copy w.data => {window};"),
    ("", "apply {{{element}}} in {window}.span {window}.at({element}) = {row}.at({element});"),
]

FUNCTION = """
__co__ void {name}(global {type} [{extents}] a, global {type} [{stack}] stack,
    s64 [{rank}] on_host, global s64 [{rank}] on_device{parameters}) {{
  t = a.{tiling};
  {host_counts}
  parallel b by 1 : block {{
    {device_counts}
    foreach {{{index}}} in t.grid {suffix} {{ {body} }}
  }}
}}
"""


def draw_tiling(rng, rank):
    """Half of the time, rows are long enough for wide accesses and TMA."""

    def draw(low, high, chance=1.0):
        return tuple(map(int, rng.integers(low, high + 1, rank))) if rng.random() < chance else None

    tile = draw(1, max(7 - rank, 2))
    if rng.random() < 0.5:
        tile = (*tile[:-1], int(rng.choice([8, 16, 18, 32, 35, 48] + [264] * (rank < 3))))
    dilate = draw(1, 3, 0.25)
    reach = [(t - 1) * d + 1 for t, d in zip(tile, dilate or [1] * rank, strict=True)]
    step = tuple(int(rng.integers((r + 1) // 2, r + 3)) for r in reach)
    if rng.random() < 0.4:
        step = (*step[:-1], -(-step[-1] // 8) * 8)
    spacing = [{}, {"step": step}, {"overlap": tuple(int(rng.integers(r // 2 + 1)) for r in reach)}]
    edge = [{}, {}, {"fill": 7}, *({"border": kind} for kind in ("clamp", "reflect", "wrap"))]
    low = draw(0, 4 if rank < 4 else 1, 0.6)
    return Tiling(
        tile,
        low=low,
        high=low and draw(0, 3 if rank < 4 else 1),
        order=tuple(map(int, rng.permutation(rank))) if rng.random() < 0.3 else None,
        dilate=dilate,
        **rng.choice(spacing, p=[0.1, 0.5, 0.4]),
        **rng.choice(edge),
    )


def draw_shape(rng, tiling):
    rank = len(tiling.tile)
    shape = [0] * rank
    for dim, tile in zip(tiling.order or range(rank), tiling.tile, strict=True):
        shape[dim] = int(rng.integers(1, tile * (3 if rank < 3 or tile > 7 else 1) + 3))
    return tuple(shape)


def allocate(rng, shape, dtype, is_aligned):
    """Rows start on 16-byte boundaries, for the fast kernel, or they do not."""
    pitch = -(-shape[-1] // 16) * 16 + 16
    memory = rng.integers(1, 100, (*shape[:-1], pitch)).astype(dtype)
    return memory[..., (0 if is_aligned else 1) :][..., : shape[-1]]


class Case:
    def __init__(self, rng, arch, rank, is_store):
        self.name, self.is_store = f"{'store' if is_store else 'load'}{rank}", is_store
        self.type = rng.choice([t for t in DTYPES if arch == "sm_90a" or t != "f8_e4m3"])
        self.tiling = draw_tiling(rng, rank)
        self.static_shape = draw_shape(rng, self.tiling) if rng.random() < 0.25 else None
        self.arguments = {}
        self.source = self.write_source(rng, rank)

    def pass_at_run_time(self, rng):
        """The tiling, with some of its numbers replaced by parameters."""
        chance, lists = rng.choice([0, 0, 0.5, 1]), {}
        for field in ("tile", "step", "overlap", "low", "high", "dilate"):
            if values := list(getattr(self.tiling, field) or ()):
                for d in np.flatnonzero(rng.random(len(values)) < chance):
                    self.arguments[f"{field}{d}"], values[d] = values[d], f"{field}{d}"
                lists[field] = values
        return dataclasses.replace(self.tiling, **lists)

    def write_source(self, rng, rank):
        tiling, dims = self.pass_at_run_time(rng), range(rank)
        suffix, body = (STORES if self.is_store else LOADS)[rng.integers(4)]
        index, number = commas(f"i{d}" for d in dims), "i0"
        for d in dims[1:]:
            number = f"({number}) * t.grid({d}) + i{d}"
        return FUNCTION.format(
            name=self.name,
            type=self.type,
            rank=rank,
            extents=commas(self.static_shape or [f"N{d}" for d in dims]),
            stack=commas("?" * rank),
            parameters="".join(f", int {name}" for name in self.arguments),
            tiling=tiling,
            host_counts=" ".join(f"on_host.at({d}) = t.grid({d});" for d in dims),
            device_counts=" ".join(f"on_device.at({d}) = t.grid({d});" for d in dims),
            index=index,
            suffix=suffix,
            body=body.format(
                window=f"t.at({index})",
                row=f"stack.subspan({commas(tiling.tile)}).at({number}{', 0' * (rank - 1)})",
                element=commas(f"e{d}" for d in dims),
            ),
        )

    def check(self, kernels, rng, is_aligned):
        tile, dtype = self.tiling.tile, DTYPES[self.type]
        a = allocate(rng, self.static_shape or draw_shape(rng, self.tiling), dtype, is_aligned)
        grid = self.tiling.grid(a)
        stack = allocate(rng, (np.prod(grid) * tile[0], *tile[1:]), dtype, is_aligned)
        if self.is_store:
            result, expected = a, self.tiling.store(a, stack.reshape(-1, *tile))
        else:
            result, expected = stack, self.tiling.load(a).reshape(stack.shape)
        on_host, on_device = np.zeros((2, len(tile)), np.int64)
        getattr(kernels, self.name)(a, stack, on_host, on_device, *self.arguments.values())
        case = f"{self.source}shape {a.shape}, strides {a.strides}, {self.arguments}"
        assert tuple(on_host) == tuple(on_device) == grid, case
        np.testing.assert_array_equal(result.astype(float), expected.astype(float), case)


@pytest.mark.parametrize("seed", SEEDS)
def test_loads_and_stores_match_numpy(build, arch, seed):
    rng = np.random.default_rng([seed, arch == "sm_80"])
    cases = [Case(rng, arch, rank, is_store) for rank in RANKS for is_store in (False, True)]
    kernels = build("".join(case.source for case in cases), arch=arch, seed=seed)
    for case in cases:
        for is_aligned in (True, True, False):
            case.check(kernels, rng, is_aligned)
