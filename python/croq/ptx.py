"""Launching PTX from any source."""

import ctypes
import re
from collections.abc import Sequence

import numpy as np

from croq._capi import Image, Kernel, pointer_array, runtime
from croq.arrays import DeviceArray
from croq.context import Context


class TensorMap:
    """A TMA descriptor of `array`, with one `box` extent for each of its dimensions."""

    SIZE, ALIGNMENT = 128, 64

    def __init__(
        self,
        context: Context,
        array: DeviceArray,
        box: Sequence[int],
        swizzle: int = 0,
        for_store: bool = False,
    ) -> None:
        if len(box) != len(array.shape):
            raise ValueError(f"a box of rank {len(box)} for an array of rank {len(array.shape)}")
        self.array = array
        padded = np.zeros(self.SIZE + self.ALIGNMENT, np.uint8)
        self.bytes = padded[-padded.ctypes.data % self.ALIGNMENT :][: self.SIZE]
        span, extents = ctypes.byref(array.span()), (ctypes.c_int64 * len(box))(*box)
        map_address = self.bytes.ctypes.data
        context.check(
            runtime().croqEncodeTensorMap(
                context.handle, None, b"array", span, extents, swizzle, for_store, map_address
            )
        )


class PtxKernel:
    """A kernel in a PTX module; by default the first.

    `messages` are those of its device checks, as CroqKernel has them.
    """

    def __init__(self, ptx: str, name: str | None = None, messages: Sequence[str] = ()) -> None:
        self._image = Image(_find_directive("target", ptx).encode(), ptx.encode())
        self._kernel = Kernel(
            ctypes.pointer(self._image),
            (name or _find_directive("entry", ptx)).encode(),
            (ctypes.c_char_p * len(messages))(*(message.encode() for message in messages)),
            len(messages),
        )

    def launch(
        self,
        context: Context,
        grid: int | Sequence[int],
        threads: int,
        *arguments: DeviceArray | TensorMap | np.generic,
        shared_bytes: int = 0,
    ) -> None:
        """Enqueues the kernel. Arrays go by address; tensor maps and NumPy scalars by value."""
        values = [_to_bytes(argument) for argument in arguments]
        extents = (grid,) if isinstance(grid, int) else tuple(grid)
        self._kernel.parameterCount = len(values)
        context.check(
            runtime().croqLaunch(
                context.handle,
                None,
                ctypes.byref(self._kernel),
                (ctypes.c_int64 * 3)(*extents, *[1] * (3 - len(extents))),
                threads,
                shared_bytes,
                pointer_array([value.ctypes.data for value in values]),
            )
        )


def _find_directive(directive: str, ptx: str) -> str:
    match = re.search(rf"\.{directive}\s+([\w$]+)", ptx)
    if match is None:
        raise ValueError(f"the PTX has no .{directive} directive")
    return match[1]


def _to_bytes(argument: object) -> np.ndarray:
    if isinstance(argument, DeviceArray):
        return np.array(argument.address, np.uint64)
    if isinstance(argument, TensorMap):
        return argument.bytes
    if isinstance(argument, np.generic):
        return np.array(argument)
    raise TypeError(f"{argument!r} has no size in PTX: pass a NumPy scalar, such as np.int32(1)")
