"""A NumPy model of `eachtile`, and the source text of the same collection."""

import dataclasses
import math

import numpy as np

PAD_MODES = {"clamp": "edge", "reflect": "reflect", "wrap": "wrap"}


def commas(values):
    return ", ".join(map(str, values))


@dataclasses.dataclass(frozen=True)
class Tiling:
    """The lists are in tile order, and None where the modifier is left out."""

    tile: tuple
    step: tuple | None = None
    overlap: tuple | None = None
    low: tuple | None = None
    high: tuple | None = None
    order: tuple | None = None
    dilate: tuple | None = None
    fill: int | None = None
    border: str | None = None

    def __str__(self):
        text = f"eachtile({commas(self.tile)})"
        for name in ("step", "overlap", "order", "dilate"):
            if values := getattr(self, name):
                text += f".{name}({commas(values)})"
        if self.low:
            text += f".halo({{{commas(self.low)}}}, {{{commas(self.high)}}})"
        if self.fill is not None:
            text += f".fill({self.fill})"
        return text + (f".border({self.border})" if self.border else "")

    def _turn(self, array):
        return array.transpose(self.order) if self.order else array

    def positions(self, shape):
        """For each dimension, the coordinate of element e of tile i at [i, e]."""
        for d, tile in enumerate(self.tile):
            low, high, overlap = (x[d] if x else 0 for x in (self.low, self.high, self.overlap))
            dilation = self.dilate[d] if self.dilate else 1
            step = self.step[d] if self.step else (tile - 1) * dilation + 1 - overlap
            padded = low + shape[d] + high
            count = max(math.ceil((padded - overlap) / step), min(padded, 1))
            yield np.arange(count)[:, None] * step - low + np.arange(tile) * dilation

    def grid(self, array):
        return tuple(len(p) for p in self.positions(self._turn(array).shape))

    def sources(self, array, border=None):
        """The flat index in `array` of each element of each tile, or -1 outside it."""
        numbers = self._turn(np.arange(array.size).reshape(array.shape))
        coordinates = []
        for positions, extent in zip(self.positions(numbers.shape), numbers.shape, strict=True):
            margin = np.abs(positions).max(initial=0)
            mode = {"mode": PAD_MODES[border]} if border and extent else {"constant_values": extent}
            coordinates.append(np.pad(np.arange(extent), margin, **mode)[positions + margin])
        numbers = np.pad(numbers, (0, 1), constant_values=-1)
        tiles = [
            numbers[np.ix_(*(c[i] for c, i in zip(coordinates, index, strict=True)))]
            for index in np.ndindex(self.grid(array))
        ]
        return np.array(tiles, np.int64).reshape(len(tiles), *self.tile)

    def load(self, array):
        """All tiles, in row-major order of the grid."""
        return np.append(array, array.dtype.type(self.fill or 0))[self.sources(array, self.border)]

    def store(self, array, tiles, combine=lambda old, new: new):
        """What `array` holds once `tiles` have been stored in order."""
        flat = array.flatten()
        for where, tile in zip(self.sources(array), tiles, strict=True):
            inside = where[where >= 0]
            flat[inside] = combine(flat[inside], tile[where >= 0])
        return flat.reshape(array.shape)
