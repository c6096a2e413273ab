"""What differs between array libraries. croq._runtime asks, once it has met an array of one."""

from __future__ import annotations

import importlib
import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from croq.arrays import LEGACY_STREAM, DeviceArray, Memory
from croq.context import Context

_DLPACK_VERSION = (1, 3)
_NO_WAITING = -1


class Framework:
    """Any library with DLPack or the buffer protocol."""

    is_immutable = False
    has_allocator = False

    def current_stream(self, gpu: int) -> int | None:
        return None

    def allocate(self, gpu: int, size: int) -> tuple[int, Any]:
        """An address, and the array of bytes that owns it. Needs `has_allocator`."""
        raise NotImplementedError

    def export(self, array: Any, gpu: int, stream: int | None) -> object:
        """A DLPack capsule, ready for work on `stream`, which is None for a host array."""
        if stream is not None:
            is_in_order = stream == self.current_stream(gpu)
            stream = _NO_WAITING if is_in_order else stream or LEGACY_STREAM
        try:
            return array.__dlpack__(stream=stream, max_version=_DLPACK_VERSION)
        except TypeError:
            # DLPack's way to find a producer that predates versions.
            return array.__dlpack__(stream=stream)

    def from_host(self, array: NDArray[Any], like: Any) -> Any:
        return _adopt(array, like)

    def from_device(
        self,
        context: Context,
        address: int,
        owner: Any,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        like: Any,
    ) -> Any:
        """A dense result. `owner` is from `allocate`, if that gave the memory."""
        if self.has_allocator:
            if owner is None:  # The result is empty.
                _, owner = self.allocate(context.ordinal, 0)
            return self.view(owner, dtype, shape)
        strides = tuple(math.prod(shape[i + 1 :]) * dtype.itemsize for i in range(len(shape)))
        memory = Memory(context, address, math.prod(shape) * dtype.itemsize)
        return _adopt(DeviceArray(address, dtype, shape, strides, memory), like)

    def view(self, data: Any, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        """An array of bytes as one of `dtype`."""
        return data.view(dtype).reshape(shape)


def _adopt(array: Any, like: Any) -> Any:
    """`array` in the library of `like`, if that follows the array API standard."""
    if isinstance(like, np.ndarray | np.generic) or not hasattr(like, "__array_namespace__"):
        return array
    return like.__array_namespace__().from_dlpack(array)


class _Torch(Framework):
    has_allocator = True

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]

    def current_stream(self, gpu: int) -> int:
        return int(self.torch.cuda.current_stream(gpu).cuda_stream)

    def allocate(self, gpu: int, size: int) -> tuple[int, Any]:
        data = self.torch.empty(size, dtype=self.torch.uint8, device=f"cuda:{gpu}")
        return data.data_ptr(), data

    def export(self, array: Any, gpu: int, stream: int | None) -> object:
        return super().export(array.detach(), gpu, stream)

    def from_host(self, array: NDArray[Any], like: Any) -> Any:
        # As bytes, since PyTorch does not know NumPy's bf16 and fp8.
        data = self.torch.from_numpy(array.reshape(-1).view(np.uint8))
        return self.view(data, array.dtype, array.shape)

    def view(self, data: Any, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        empty = data.new_empty(0, dtype=getattr(self.torch, dtype.name))
        return empty.set_(data.untyped_storage(), 0, shape)


class _CuPy(Framework):
    has_allocator = True

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def current_stream(self, gpu: int) -> int:
        return int(self.cupy.cuda.get_current_stream(gpu).ptr)

    def allocate(self, gpu: int, size: int) -> tuple[int, Any]:
        with self.cupy.cuda.Device(gpu):
            data = self.cupy.empty(size, np.uint8)
        return data.data.ptr, data


class _Jax(Framework):
    is_immutable = True

    def from_host(self, array: NDArray[Any], like: Any) -> Any:
        return importlib.import_module("jax").device_put(array, like.device)


PLAIN = Framework()
_BY_PACKAGE = {"torch": _Torch, "cupy": _CuPy, "jax": _Jax, "jaxlib": _Jax}


def find(array_class: type) -> Framework:
    for base in array_class.__mro__:
        if framework := _BY_PACKAGE.get(base.__module__.partition(".")[0]):
            return framework()
    return PLAIN
