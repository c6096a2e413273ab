"""Device memory, and arrays in it."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from croq import _runtime
from croq._capi import Span, make_span
from croq.context import Context

ALIGNMENT = 256
# DLPack's name for the default stream, since 0 is ambiguous.
LEGACY_STREAM = 1
_DLPACK_CUDA = 2


class Memory:
    """An allocation on a device, freed with this object."""

    def __init__(self, context: Context, address: int, size: int) -> None:
        self.context, self.address, self.size = context, address, size

    def __del__(self) -> None:
        self.context._free(self.address)

    def __reduce__(self) -> str:
        raise TypeError("device memory cannot be copied or pickled; use numpy()")

    def _locate(self, offset: int, size: int) -> int:
        if not 0 <= offset <= offset + size <= self.size:
            raise ValueError(f"{size} bytes at {offset} lie outside an allocation of {self.size}")
        return self.address + offset

    def write(self, data: NDArray[Any], offset: int = 0) -> None:
        """Copies the elements of `data` here, densely, `offset` bytes in."""
        dense = np.ascontiguousarray(data)
        target = self._locate(offset, dense.nbytes)
        self.context._copy_to_device(target, dense.ctypes.data, dense.nbytes)

    def read(self, offset: int, size: int) -> NDArray[np.uint8]:
        source, data = self._locate(offset, size), np.empty(size, np.uint8)
        self.context._copy_to_host(data.ctypes.data, source, size)
        return data

    def view_like(self, array: NDArray[Any], offset: int = 0) -> DeviceArray:
        """A view with the layout of `array`, whose first element is `offset` bytes in."""
        return DeviceArray(self.address + offset, array.dtype, array.shape, array.strides, self)


@dataclass(frozen=True)
class DeviceArray:
    """A strided view of device memory. Strides are in bytes, as NumPy's are."""

    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    # None for another library's memory, such as a PyTorch tensor's.
    memory: Memory | None = None

    def span(self) -> Span:
        return make_span(self.address, self.dtype, self.shape, self.strides)

    @functools.cached_property
    def _croq_argument(self) -> tuple[bytes, Context | None]:
        return bytes(self.span()), self.memory.context if self.memory else None

    def _get_gpu(self) -> Context:
        if self.memory is None or self.memory.context.is_simulator:
            raise BufferError("only memory that Croq allocated on a GPU can be exported")
        return self.memory.context

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self._get_gpu().ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The consumer's `stream` waits for the context's, unless it is -1. The host does not."""
        context = self._get_gpu()
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray is exported only in place")
        if stream != -1 and (stream or LEGACY_STREAM) != (context.stream or LEGACY_STREAM):
            context._hand_over(stream or LEGACY_STREAM)
        return _runtime.export_dlpack(self._croq_argument[0], context.ordinal, self)

    def numpy(self) -> NDArray[Any]:
        """A dense copy on the host, once the work so far is done."""
        if self.memory is None:
            raise ValueError("only memory that Croq allocated can be read back")
        before, after = byte_reach(self)
        image = self.memory.read(self.address - before - self.memory.address, before + after)
        return view_like(self, image, before).copy()


def own_result(
    context: Context,
    address: int,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    span: bytes,
) -> DeviceArray:
    """Takes over a dense result. It skips the constructor, which costs more than the call."""
    array = object.__new__(DeviceArray)
    fields = array.__dict__
    fields["address"], fields["dtype"] = address, dtype
    fields["shape"], fields["strides"] = shape, strides
    fields["memory"] = Memory(context, address, math.prod(shape) * dtype.itemsize)
    fields["_croq_argument"] = span, context
    return array


def upload(context: Context, array: NDArray[Any]) -> DeviceArray:
    before, after = byte_reach(array)
    start = (base_offset(array) - before) % ALIGNMENT
    image = np.zeros(start + before + after, np.uint8)
    view_like(array, image, start + before)[...] = array
    memory = context.allocate(image.size)
    memory.write(image)
    return memory.view_like(array, start + before)


def byte_reach(array: NDArray[Any] | DeviceArray) -> tuple[int, int]:
    """How many bytes an array covers before its first element's address, and from it on."""
    return reach(array.shape, array.strides, array.dtype.itemsize)


def reach(shape: Sequence[int], strides: Sequence[int], element_size: int) -> tuple[int, int]:
    if 0 in shape:
        return 0, 0
    steps = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    before = -sum(step for step in steps if step < 0)
    return before, before + sum(steps) + element_size


def base_offset(array: NDArray[Any]) -> int:
    """How many bytes past the start of the array that it is a view of `array` starts."""
    root, owner = array, array.base
    while owner is not None:
        root = owner if isinstance(owner, np.ndarray) else root
        owner = getattr(owner, "base", None)
    return int(array.ctypes.data - root.ctypes.data)


def view_like(
    array: NDArray[Any] | DeviceArray, image: NDArray[np.uint8], offset: int
) -> NDArray[Any]:
    """A view of `image` with the layout of `array`."""
    if 0 in array.shape:
        return np.empty(array.shape, array.dtype)
    return np.ndarray(array.shape, array.dtype, image, offset, array.strides)
