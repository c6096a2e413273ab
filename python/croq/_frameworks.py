"""What differs between array libraries. croq._runtime asks, once it has met an array of one."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from croq.arrays import DeviceArray

_DLPACK_VERSION = (1, 3)

# Takes an array and a shape, and returns a new array on the same device.
Allocator = Callable[[Any, tuple[int, ...]], Any]


class Framework:
    """Any library with DLPack or the buffer protocol."""

    is_immutable = False
    has_allocator = False
    has_cupy_fields = False
    # Takes a GPU's number, and returns its current stream, whose handle is in `stream_field`.
    get_stream: Callable[[int], Any] | None = None
    stream_field = ""

    def make_allocator(self, dtype: np.dtype[Any]) -> Allocator:
        """This and `address_of` need `has_allocator`."""
        raise NotImplementedError

    def address_of(self, array: Any) -> int:
        raise NotImplementedError

    def export(self, array: Any, stream: int | None) -> object:
        try:
            return array.__dlpack__(stream=stream, max_version=_DLPACK_VERSION)
        except TypeError:
            # DLPack's way to find a producer that predates versions.
            return array.__dlpack__(stream=stream)

    def from_host(self, array: NDArray[Any], like: Any) -> Any:
        return _adopt(array, like)

    def from_device(self, array: DeviceArray, like: Any) -> Any:
        return _adopt(array, like)


def _adopt(array: Any, like: Any) -> Any:
    """`array` in the library of `like`, if that follows the array API standard."""
    if isinstance(like, np.ndarray | np.generic) or not hasattr(like, "__array_namespace__"):
        return array
    return like.__array_namespace__().from_dlpack(array)


class _Torch(Framework):
    has_allocator = True
    stream_field = "cuda_stream"

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.get_stream = self.torch.cuda.current_stream

    def make_allocator(self, dtype: np.dtype[Any]) -> Allocator:
        return functools.partial(self.torch.Tensor.new_empty, dtype=getattr(self.torch, dtype.name))

    def address_of(self, array: Any) -> int:
        return int(array.data_ptr())

    def export(self, array: Any, stream: int | None) -> object:
        return super().export(array.detach(), stream)

    def from_host(self, array: NDArray[Any], like: Any) -> Any:
        # As bytes, since PyTorch does not know NumPy's bf16 and fp8.
        data = self.torch.from_numpy(array.reshape(-1).view(np.uint8))
        empty = data.new_empty(0, dtype=getattr(self.torch, array.dtype.name))
        return empty.set_(data.untyped_storage(), 0, array.shape)


class _CuPy(Framework):
    has_allocator = True
    has_cupy_fields = True
    stream_field = "ptr"

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]
        self.get_stream = self.cupy.cuda.get_current_stream

    def make_allocator(self, dtype: np.dtype[Any]) -> Allocator:
        def allocate(like: Any, shape: tuple[int, ...]) -> Any:
            with like.device:
                return self.cupy.empty(shape, dtype)

        return allocate

    def address_of(self, array: Any) -> int:
        return int(array.data.ptr)


class _Jax(Framework):
    is_immutable = True

    def from_host(self, array: NDArray[Any], like: Any) -> Any:
        return importlib.import_module("jax").device_put(array, like.device)


_BY_PACKAGE = {"torch": _Torch, "cupy": _CuPy, "jax": _Jax, "jaxlib": _Jax}


def find(array_class: type) -> Framework:
    for base in array_class.__mro__:
        if framework := _BY_PACKAGE.get(base.__module__.partition(".")[0]):
            return framework()
    return Framework()
