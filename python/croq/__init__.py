"""Compiles tile programs, and runs them on a GPU or the simulator.

kernels = croq.compile(pathlib.Path("gemm.co"), defines={"STAGES": 4})
kernels.gemm(a, b, c)  # NumPy, PyTorch, CuPy or JAX arrays
"""

import importlib
from typing import TYPE_CHECKING

from croq.compiler import Kernels, compile
from croq.context import Context, shared_context
from croq.errors import ArgumentTypeError, ArgumentValueError, CompileError, CompileWarning, Error
from croq.library import Function, Library, Parameter, load

# These import NumPy or the compiler, and so wait until they are used.
_LAZY = {
    "DeviceArray": "arrays",
    "Memory": "arrays",
    "PtxKernel": "ptx",
    "TensorMap": "ptx",
    "autotune": "tuning",
    "register_torch_op": "torch_ops",
}

if TYPE_CHECKING:
    from croq.arrays import DeviceArray, Memory
    from croq.ptx import PtxKernel, TensorMap
    from croq.torch_ops import register_torch_op
    from croq.tuning import autotune
else:

    def __getattr__(name: str) -> object:
        if name == "ir":
            return importlib.import_module("croq.ir")
        if name not in _LAZY:
            raise AttributeError(f"module 'croq' has no attribute '{name}'")
        return getattr(importlib.import_module(f"croq.{_LAZY[name]}"), name)


__all__ = [
    "ArgumentTypeError",
    "ArgumentValueError",
    "CompileError",
    "CompileWarning",
    "Context",
    "DeviceArray",
    "Error",
    "Function",
    "Kernels",
    "Library",
    "Memory",
    "Parameter",
    "PtxKernel",
    "TensorMap",
    "autotune",
    "compile",
    "load",
    "register_torch_op",
    "shared_context",
]
