"""include/croq/Runtime/CAPI.h, for ctypes."""

import ctypes
import functools
import importlib
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

# Not resolved: in a build directory the package is a link to its source.
PREFIX = Path(__file__).absolute().parents[2]
MAX_RANK = 8

# The .co and NumPy names of the element types, in the order of CroqType.
TYPES = {
    "bool": "bool",
    "s8": "int8",
    "u8": "uint8",
    "s16": "int16",
    "u16": "uint16",
    "s32": "int32",
    "u32": "uint32",
    "s64": "int64",
    "u64": "uint64",
    "f8_e4m3": "float8_e4m3fn",
    "f8_e5m2": "float8_e5m2",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
}
_TYPE_CODES = {name: code for code, name in enumerate(TYPES.values())}


class Error(RuntimeError):
    """A failure that the runtime reported."""


def dtype_of(element_type: str) -> np.dtype[Any]:
    """The NumPy type for a .co element type."""
    name = TYPES[element_type]
    if not hasattr(np, name):
        importlib.import_module("ml_dtypes")  # Teaches NumPy the name.
    return np.dtype(name)


class Span(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int32),
        ("rank", c_int32),
        ("shape", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
    )


class Image(ctypes.Structure):
    _fields_ = (
        ("arch", c_char_p),
        ("ptx", c_char_p),
        ("cubin", c_void_p),
        ("cubinSize", c_uint64),
        ("compile", c_void_p),
        ("compileState", c_void_p),
        ("id", c_uint64),
    )


class Kernel(ctypes.Structure):
    _fields_ = (
        ("image", POINTER(Image)),
        ("name", c_char_p),
        ("messages", POINTER(c_char_p)),
        ("messageCount", c_uint32),
        ("parameterCount", c_uint32),
    )


def make_span(
    address: int, dtype: np.dtype[Any], shape: Sequence[int], strides: Sequence[int]
) -> Span:
    """`strides` are in bytes, as NumPy's are."""
    if dtype.name not in _TYPE_CODES or not dtype.isnative:
        raise TypeError(f"arrays of {dtype} are not supported")
    if len(shape) > MAX_RANK:
        raise ValueError(f"an array has rank {len(shape)}, but the limit is {MAX_RANK}")
    if any(stride % dtype.itemsize for stride in strides):
        raise ValueError(f"strides of {tuple(strides)} bytes are not whole elements of {dtype}")
    element_strides = tuple(stride // dtype.itemsize for stride in strides)
    return Span(address, _TYPE_CODES[dtype.name], len(shape), tuple(shape), element_strides)


def pointer_array(addresses: Sequence[int]) -> ctypes.Array[c_void_p]:
    return (c_void_p * len(addresses))(*addresses)


_P, _TEXT, _STATUS = c_void_p, c_char_p, c_int32
# The result type, then the parameter types.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "croqAllocate": (_STATUS, _P, c_uint64, _P),
    "croqCheckArch": (_STATUS, _P, _TEXT),
    "croqCopyToDevice": (_STATUS, _P, _P, _P, c_uint64),
    "croqCopyToHost": (_STATUS, _P, _P, _P, c_uint64),
    "croqCreateContext": (_STATUS, _TEXT, _P),
    "croqCreateSeededSimulator": (_STATUS, c_uint64, _P),
    "croqDestroyContext": (None, _P),
    "croqEncodeTensorMap": (_STATUS, _P, _TEXT, _TEXT, _P, _P, c_int32, c_int32, _P),
    "croqFree": (None, _P, _P),
    "croqFreeHostResult": (None, _P),
    "croqGetArch": (_TEXT, _P),
    "croqGetDeviceName": (_TEXT, _P),
    "croqGetError": (_TEXT, _P),
    "croqGetProfile": (_STATUS, _P, _P),
    "croqIsSimulator": (c_int32, _P),
    "croqLaunch": (_STATUS, _P, _TEXT, _P, _P, c_int64, c_int64, _P),
    "croqSetStream": (None, _P, _P),
    "croqStartProfile": (_STATUS, _P),
    "croqSynchronize": (_STATUS, _P),
}


@functools.cache
def runtime() -> ctypes.CDLL:
    """The runtime library. Once it is loaded, compiled libraries find it by its soname."""
    library = ctypes.CDLL(str(PREFIX / "lib" / "libCroqRuntime.so"))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library
