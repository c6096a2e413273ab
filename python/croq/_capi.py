"""The raw C ABI of include/croq/Runtime/CAPI.h, for launching PTX and for tests."""

import ctypes
import functools
import os
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from croq import _runtime
from croq._types import DTYPE_CODES
from croq._types import dtype_of as dtype_of

# Not resolved: in a build directory the package's files are links to their sources.
PREFIX = Path(__file__).absolute().parents[2]
MAX_RANK = 8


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
    if DTYPE_CODES[dtype] < 0:
        raise TypeError(f"arrays of {dtype} are not supported")
    if len(shape) > MAX_RANK:
        raise ValueError(f"an array has rank {len(shape)}, but the limit is {MAX_RANK}")
    if any(stride % dtype.itemsize for stride in strides):
        raise ValueError(f"strides of {tuple(strides)} bytes are not whole elements of {dtype}")
    element_strides = tuple(stride // dtype.itemsize for stride in strides)
    return Span(address, DTYPE_CODES[dtype], len(shape), tuple(shape), element_strides)


def pointer_array(addresses: Sequence[int]) -> ctypes.Array[c_void_p]:
    return (c_void_p * len(addresses))(*addresses)


_P, _TEXT, _STATUS = c_void_p, c_char_p, c_int32
# The result type, then the parameter types.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "croqCopyToDevice": (_STATUS, _P, _P, _P, c_uint64),
    "croqCopyToHost": (_STATUS, _P, _P, _P, c_uint64),
    "croqEncodeTensorMap": (_STATUS, _P, _TEXT, _TEXT, _P, _P, c_int32, c_int32, _P),
    "croqFree": (None, _P, _P),
    "croqFreeHostResult": (None, _P),
    "croqGetError": (_TEXT, _P),
    "croqLaunch": (_STATUS, _P, _TEXT, _P, _P, c_int64, c_int64, _P),
}


@functools.cache
def runtime() -> ctypes.CDLL:
    library = ctypes.CDLL(os.fsdecode(_runtime.LIBRARY))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library
