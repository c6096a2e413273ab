"""Devices."""

from __future__ import annotations

import ctypes
import sys
import threading
from typing import TYPE_CHECKING, Any

from croq import _runtime
from croq.errors import Error

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from croq.arrays import DeviceArray, Memory


class Context(_runtime.Context):
    """A device: "gpu", "gpu:N", "sim", or "auto" for the GPU if there is one.

    With a `seed`, the simulator completes asynchronous work in a random order.
    """

    @property
    def is_simulator(self) -> bool:
        return self.ordinal < 0

    @property
    def handle(self) -> ctypes.c_void_p:
        """The CroqContext, for calls of the C ABI. These take no lock."""
        return ctypes.c_void_p(self._address)

    def check(self, status: int) -> None:
        """Raises the context's error if a call of the C ABI failed."""
        from croq._capi import runtime

        if status:
            raise Error(runtime().croqGetError(self.handle).decode(errors="replace"))

    def allocate(self, size: int) -> Memory:
        from croq.arrays import Memory

        return Memory(self, self._allocate(size), size)

    def upload(self, array: NDArray[Any]) -> DeviceArray:
        """A copy with the same strides, and the same alignment within its base array."""
        from croq.arrays import upload

        return upload(self, array)


_shared: dict[str, Context] = {}
_opening = threading.Lock()


def shared_context(device: str = "auto") -> Context:
    """The context that all libraries use for a device, unless they are given their own."""
    with _opening:
        if device not in _shared:
            context = Context(device)
            if device == "auto" and context.is_simulator:
                print("croq: no usable GPU, so kernels run on the simulator", file=sys.stderr)
            exact_name = "sim" if context.is_simulator else f"gpu:{context.ordinal}"
            _shared[device] = _shared.setdefault(exact_name, context)
        return _shared[device]


def choose_context(device: str | Context) -> tuple[Context, bool]:
    """The context for `device`, and whether calls must stay on it wherever their arrays are."""
    if isinstance(device, Context):
        return device, True
    return shared_context(device), device not in ("auto", "gpu")
