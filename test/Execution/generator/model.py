"""What spans hold, in NumPy.

Every buffer is a flat array of float64. Values are small whole numbers, so that no result depends
on rounding or on the order of a sum. One that would is NaN, "unknown", and is not compared.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import ml_dtypes
import numpy as np
from tilings import PAD_MODES


class Type(NamedTuple):
    name: str
    dtype: type
    # It holds all whole numbers up to this magnitude.
    limit: int

    def __str__(self):
        return self.name

    @property
    def bytes(self):
        return np.dtype(self.dtype).itemsize

    @property
    def is_float(self):
        return "f" in self.name

    @property
    def is_fp8(self):
        return self.name.startswith("f8")

    @property
    def least(self):
        return 0 if self.name.startswith("u") else -self.limit

    def hold(self, values):
        return np.where((values >= self.least) & (values <= self.limit), values, np.nan)

    def hold_sum(self, total, magnitude):
        """`magnitude` bounds every partial result."""
        return np.where(magnitude <= self.limit, self.hold(total), np.nan)


TYPES = {
    type.name: type
    for type in [
        Type("s8", np.int8, 127),
        Type("u8", np.uint8, 255),
        Type("s16", np.int16, 2**15 - 1),
        Type("u16", np.uint16, 2**16 - 1),
        Type("s32", np.int32, 2**31 - 1),
        Type("u32", np.uint32, 2**32 - 1),
        Type("s64", np.int64, 2**52),
        Type("u64", np.uint64, 2**52),
        Type("f8_e4m3", ml_dtypes.float8_e4m3fn, 16),
        Type("f8_e5m2", ml_dtypes.float8_e5m2, 8),
        Type("f16", np.float16, 2**11),
        Type("bf16", ml_dtypes.bfloat16, 2**8),
        Type("f32", np.float32, 2**24),
        Type("f64", np.float64, 2**52),
    ]
}


class Expr(NamedTuple):
    """Source text, and its value given the variables and buffers by name."""

    text: str
    value: Callable

    def __str__(self):
        return self.text


def constant(value):
    return Expr(str(value), lambda env: value)


def named(name):
    return Expr(name, lambda env: env[name])


class Cells(NamedTuple):
    """For each cell of a span, the element of the buffer that it reads and writes, or -1."""

    read: np.ndarray
    write: np.ndarray
    # What a cell without an element reads as; NaN if no view has said.
    fill: np.ndarray

    @classmethod
    def whole(cls, shape):
        elements = np.arange(math.prod(shape)).reshape(shape)
        return cls(elements, elements, np.broadcast_to(np.nan, shape))

    def map(self, function):
        return Cells(*map(function, self))

    def window(self, coordinates, fill=None, border=None):
        """The cells at these coordinates along each dimension."""
        inside, nearest = True, []
        for along, extent in zip(np.ix_(*coordinates), self.read.shape, strict=True):
            inside = inside & (along >= 0) & (along < extent)
            margin = np.abs(along).max()
            mirror = np.pad(np.arange(extent), margin, PAD_MODES[border]) if border else None
            nearest.append(mirror[along + margin] if border else along % extent)
        read, write, fills = self.map(lambda field: field[tuple(nearest)])
        if not border:
            read = np.where(inside, read, -1)
            fills = np.where(inside, fills, np.nan if fill is None else fill)
        return Cells(read, np.where(inside, write, -1), fills)


@dataclasses.dataclass(frozen=True)
class Span:
    text: str
    type: Type
    shape: tuple
    storage: str
    root: str
    cells: Callable
    is_writable: bool = True
    # Whether the compiler knows the shape.
    is_static: bool = True

    @classmethod
    def buffer(cls, name, type, shape, storage, **flags):
        cells = Cells.whole(shape)
        return cls(name, type, tuple(shape), storage, name, lambda env: cells, **flags)

    def __str__(self):
        return self.text

    @property
    def rank(self):
        return len(self.shape)

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def is_whole(self):
        return self.text == self.root

    @property
    def is_one_to_one(self):
        """Whether no two cells read the same element."""
        return ".border(" not in self.text

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    def load(self, env, outside=0):
        read, _, fill = self.cells(env)
        return np.where(read >= 0, env[self.root][read], np.where(np.isnan(fill), outside, fill))

    def store(self, env, values, mask=True):
        write = self.cells(env).write
        chosen = (write >= 0) & mask
        values = np.broadcast_to(self.type.hold(values), self.shape)
        env[self.root][write[chosen]] = values[chosen]

    def allocate(self, env, values):
        env[self.root] = np.full(self.shape, self.type.hold(values), float).ravel()
