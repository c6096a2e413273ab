"""Test data, the ways it can lie in memory, and what a view of it holds."""

from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def numbers(*shape, dtype=np.int32):
    """Seeded whole numbers from 1 to 99, which no fill value or `blank` equals."""
    return np.random.default_rng(shape).integers(1, 100, shape).astype(dtype)


def blank(*shape, dtype=np.int32):
    return np.full(shape, 111, dtype)


def _embed(array, scale, margin, index):
    view = np.zeros([n * scale + margin for n in array.shape], array.dtype)[index(array.shape)]
    view[...] = array
    return view


# Each gives an equal array with other strides or another alignment.
LAYOUTS = {
    "dense": np.copy,
    "offset": lambda a: _embed(a, 1, 3, lambda shape: tuple(slice(1, n + 1) for n in shape)),
    "pitched": lambda a: _embed(a, 1, 16, lambda shape: tuple(slice(n) for n in shape)),
    "sliced": lambda a: _embed(a, 2, 0, lambda shape: (slice(1, None, 2),) * len(shape)),
    "transposed": lambda a: a.copy(order="F"),
    "reversed": lambda a: np.flip(np.flip(a).copy()),
}


def window(array, shape, origin, fill=0):
    """The part of `array` of this shape at `origin`, with `fill` for what is outside."""
    result = np.full(shape, fill, array.dtype)
    source, dest = [], []
    for extent, size, start in zip(array.shape, shape, origin, strict=True):
        low, high = max(start, 0), max(min(start + size, extent), start, 0)
        source.append(slice(low, high))
        dest.append(slice(low - start, high - start))
    if array[tuple(source)].size:
        result[tuple(dest)] = array[tuple(source)]
    return result


def paste(array, tile, origin):
    """`array` with `tile` at `origin`, less what is outside."""
    back = [-start for start in origin]
    is_covered = window(np.ones(tile.shape, bool), array.shape, back)
    return np.where(is_covered, window(tile, array.shape, back), array)
