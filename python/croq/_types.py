"""Element types. NumPy is imported on demand, since it takes longer than all of Croq."""

from __future__ import annotations

import functools
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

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


class _Codes(dict["np.dtype[Any]", int]):
    def __missing__(self, dtype: np.dtype[Any]) -> int:
        names = list(TYPES.values())
        self[dtype] = names.index(dtype.name) if dtype.name in names and dtype.isnative else -1
        return self[dtype]


# The CroqType of each NumPy type, or -1.
DTYPE_CODES = _Codes()


def code_of(element_type: str) -> int:
    return list(TYPES).index(element_type)


@functools.cache
def dtype_of(element_type: str) -> np.dtype[Any]:
    """The NumPy type for a .co element type."""
    import numpy as np

    name = TYPES[element_type]
    if not hasattr(np, name):
        importlib.import_module("ml_dtypes")  # Teaches NumPy the name.
    return np.dtype(name)


def dtype_of_code(code: int) -> np.dtype[Any]:
    return dtype_of(list(TYPES)[code])


def round_to(element_type: str, value: float) -> bytes:
    return bytes(dtype_of(element_type).type(value).tobytes())
