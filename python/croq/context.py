"""Devices, and arrays on them."""

from __future__ import annotations

import ctypes
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from croq._capi import Error, Span, make_span, runtime

ALIGNMENT = 256


class Context:
    """A device: "gpu", "sim", or "auto" for the GPU if there is one.

    With a `seed`, the simulator completes asynchronous work in a random order.
    """

    def __init__(self, device: str = "auto", seed: int | None = None) -> None:
        api = runtime()
        self.handle = ctypes.c_void_p()
        if seed is None:
            status = api.croqCreateContext(device.encode(), ctypes.byref(self.handle))
        elif device == "sim":
            status = api.croqCreateSeededSimulator(seed, ctypes.byref(self.handle))
        else:
            raise ValueError(f"a seed needs the device 'sim', not '{device}'")
        weakref.finalize(self, _destroy, self.handle).atexit = False
        self.check(status)
        self.is_simulator = bool(api.croqIsSimulator(self.handle))
        self.arch: str = api.croqGetArch(self.handle).decode()
        self.name: str = api.croqGetDeviceName(self.handle).decode()

    def check(self, status: int) -> None:
        """Raises the context's error if a call of the C ABI failed."""
        if status:
            raise Error(runtime().croqGetError(self.handle).decode(errors="replace"))

    def check_arch(self, arch: str) -> None:
        """Raises if the device cannot run code for `arch`."""
        self.check(runtime().croqCheckArch(self.handle, arch.encode()))

    def set_stream(self, stream: int) -> None:
        """Sends later work to a CUDA stream, such as PyTorch's `stream.cuda_stream`."""
        runtime().croqSetStream(self.handle, stream)

    def synchronize(self) -> None:
        self.check(runtime().croqSynchronize(self.handle))

    def start_profile(self) -> None:
        """Has the simulator count, from zero, what each source line of later launches does."""
        self.check(runtime().croqStartProfile(self.handle))

    def profile(self) -> str:
        """The counts so far, as a table."""
        table = ctypes.c_char_p()
        self.check(runtime().croqGetProfile(self.handle, ctypes.byref(table)))
        return (table.value or b"").decode(errors="replace")

    def allocate(self, size: int) -> Memory:
        address = ctypes.c_void_p()
        self.check(runtime().croqAllocate(self.handle, size, ctypes.byref(address)))
        return Memory(self, address.value or 0, size)

    def upload(self, array: NDArray[Any]) -> DeviceArray:
        """A copy with the same strides, and the same alignment within its base array."""
        before, after = byte_reach(array)
        start = (base_offset(array) - before) % ALIGNMENT
        image = np.zeros(start + before + after, np.uint8)
        view_like(array, image, start + before)[...] = array
        memory = self.allocate(image.size)
        memory.write(image)
        return memory.view_like(array, start + before)


def _destroy(handle: ctypes.c_void_p) -> None:
    runtime().croqDestroyContext(handle)
    handle.value = None


def _free(handle: ctypes.c_void_p, address: int) -> None:
    # The garbage collector may finalise a context before its memory.
    if handle:
        runtime().croqFree(handle, address)


class Memory:
    """An allocation on a device, freed with this object."""

    def __init__(self, context: Context, address: int, size: int) -> None:
        self.context, self.address, self.size = context, address, size
        weakref.finalize(self, _free, context.handle, address).atexit = False

    def _locate(self, offset: int, size: int) -> int:
        if not 0 <= offset <= offset + size <= self.size:
            raise ValueError(f"{size} bytes at {offset} lie outside an allocation of {self.size}")
        return self.address + offset

    def write(self, data: NDArray[Any], offset: int = 0) -> None:
        """Copies the elements of `data` here, densely, `offset` bytes in."""
        dense = np.ascontiguousarray(data)
        target, handle = self._locate(offset, dense.nbytes), self.context.handle
        self.context.check(
            runtime().croqCopyToDevice(handle, target, dense.ctypes.data, dense.nbytes)
        )

    def read(self, offset: int, size: int) -> NDArray[np.uint8]:
        source, data = self._locate(offset, size), np.empty(size, np.uint8)
        self.context.check(
            runtime().croqCopyToHost(self.context.handle, data.ctypes.data, source, size)
        )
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

    def numpy(self) -> NDArray[Any]:
        """A dense copy on the host, once the work so far is done."""
        if self.memory is None:
            raise ValueError("only memory that Croq allocated can be read back")
        before, after = byte_reach(self)
        image = self.memory.read(self.address - before - self.memory.address, before + after)
        return view_like(self, image, before).copy()


def byte_reach(array: NDArray[Any] | DeviceArray) -> tuple[int, int]:
    """How many bytes an array covers before its first element's address, and from it on."""
    if 0 in array.shape:
        return 0, 0
    reaches = [(n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    return before, before + sum(reaches) + array.dtype.itemsize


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
