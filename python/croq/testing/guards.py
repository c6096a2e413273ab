"""Calling a function on NumPy arrays, and catching its stray writes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from croq.arrays import ALIGNMENT, DeviceArray, base_offset, byte_reach, view_like
from croq.library import Function, Parameter

GUARD_BYTES = 1024


def _bounds(array: NDArray[Any]) -> tuple[int, int]:
    before, after = byte_reach(array)
    return array.ctypes.data - before, array.ctypes.data + after


class _Region:
    """A device copy of arrays whose memory interleaves, with guards around and between them."""

    def __init__(self, function: Function, arrays: dict[int, NDArray[Any]]) -> None:
        self.arrays = arrays
        self.parameters: dict[int, Parameter] = {i: function.parameters[i] for i in arrays}
        starts, ends = zip(*map(_bounds, arrays.values()), strict=True)
        first = next(iter(arrays.values()))
        origin = min(starts) - GUARD_BYTES
        origin -= (origin - first.ctypes.data + base_offset(first)) % ALIGNMENT
        self.offsets = {i: array.ctypes.data - origin for i, array in arrays.items()}

        # Around inputs, NaNs spoil what is computed from them. Around outputs,
        # noise differs from whatever is written there, NaNs included.
        size = max(ends) + GUARD_BYTES - origin
        self.written = [i for i in arrays if self.parameters[i].written]
        self.image: NDArray[np.uint8] = np.full(size, 0xFF, np.uint8)
        if self.written:
            self.image = np.random.default_rng(self.written).integers(0, 256, size, np.uint8)
        for i, array in arrays.items():
            self._view(i, self.image)[...] = array
        self.memory = function.context.allocate(size)
        self.memory.write(self.image)

    def _view(self, index: int, image: NDArray[np.uint8]) -> NDArray[Any]:
        return view_like(self.arrays[index], image, self.offsets[index])

    def device_arrays(self) -> dict[int, DeviceArray]:
        return {i: self.memory.view_like(a, self.offsets[i]) for i, a in self.arrays.items()}

    def copy_back(self) -> None:
        actual = self.memory.read(0, self.memory.size)
        for i in self.written:
            self.arrays[i][...] = self._view(i, self.image)[...] = self._view(i, actual)
        stray = np.flatnonzero(actual != self.image)
        if stray.size:
            i = next(iter(self.arrays))
            raise AssertionError(
                f"{stray.size} bytes changed that belong to no written parameter; the first is "
                f"{stray[0] - self.offsets[i]} bytes from the start of '{self.parameters[i].name}'"
            )


def _group_by_memory(arrays: dict[int, NDArray[Any]]) -> list[dict[int, NDArray[Any]]]:
    groups: list[dict[int, NDArray[Any]]] = []
    group_end = 0
    for index in sorted(arrays, key=lambda i: _bounds(arrays[i])):
        start, end = _bounds(arrays[index])
        if start >= group_end:
            groups.append({})
        groups[-1][index] = arrays[index]
        group_end = max(group_end, end)
    return groups


def call_guarded(function: Function, *arguments: Any) -> Any:
    """Calls `function` and waits, as if its global spans were the NumPy arrays themselves.

    They keep their strides, alignment and aliasing on the device. A change to
    any nearby byte that is not an element of a written parameter is an
    AssertionError. A DeviceArray is passed as it is.
    """
    arrays = {
        index: argument
        for index, (parameter, argument) in enumerate(
            zip(function.parameters, arguments, strict=False)
        )
        if parameter.storage == "global" and isinstance(argument, np.ndarray)
    }
    regions = [_Region(function, group) for group in _group_by_memory(arrays)]
    by_index = dict(enumerate(arguments))
    for region in regions:
        by_index |= region.device_arrays()
    try:
        result = function(*by_index.values())
        function.context.synchronize()
    finally:
        # Also after a failed device check, which must have skipped its access.
        for region in regions:
            region.copy_back()
    return result.numpy() if isinstance(result, DeviceArray) else result
