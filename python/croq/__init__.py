"""Runs compiled Croq libraries, and raw PTX, on a GPU or the simulator.

context = croq.Context("auto")
kernels = croq.load("add.so", context)    # from `croq build --emit shared`
out = context.upload(np.empty_like(x))
kernels.add(context.upload(x), context.upload(y), out)
out.numpy()
"""

from croq._capi import Error
from croq.context import Context, DeviceArray, Memory
from croq.library import Function, Library, Parameter, load
from croq.ptx import PtxKernel, TensorMap

__all__ = [
    "Context",
    "DeviceArray",
    "Error",
    "Function",
    "Library",
    "Memory",
    "Parameter",
    "PtxKernel",
    "TensorMap",
    "load",
]
