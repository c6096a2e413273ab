"""Calling the functions of a library from `croq build --emit shared`."""

import ctypes
import json
import operator
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from croq._capi import Span, dtype_of, make_span, pointer_array, runtime
from croq.context import Context, DeviceArray, Memory

_Entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)


@dataclass(frozen=True)
class Parameter:
    """A parameter, or a result."""

    name: str
    type: str
    storage: Literal["global", "host", "scalar"]
    written: bool

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Parameter":
        name = entry.get("name", "return")
        return cls(name, entry["type"], entry["storage"], entry.get("written", False))


class Function:
    """Takes DeviceArrays for global spans, NumPy arrays for host spans, and numbers."""

    def __init__(self, context: Context, library: ctypes.CDLL, signature: dict[str, Any]) -> None:
        self.context = context
        self.name: str = signature["name"]
        self.parameters = [Parameter.from_json(entry) for entry in signature["parameters"]]
        self.result = Parameter.from_json(signature["result"]) if signature["result"] else None
        self.entry = _Entry((f"croq_entry_{self.name}", library))

    def pack(self, *arguments: Any) -> list[Any]:
        """The values that the entry point's `arguments` point at, as ctypes objects."""
        if len(arguments) != len(self.parameters):
            raise TypeError(
                f"{self.name} takes {len(self.parameters)} arguments, but got {len(arguments)}"
            )
        values = list(map(_pack_argument, self.parameters, arguments))
        return [*values, Span()] if self.result else values

    def __call__(self, *arguments: Any) -> Any:
        values = self.pack(*arguments)
        pointers = pointer_array([ctypes.addressof(value) for value in values])
        self.context.check(self.entry(self.context.handle, pointers))
        return self._unpack_result(self.result, values[-1]) if self.result else None

    def _unpack_result(self, result: Parameter, span: Span) -> Any:
        dtype = dtype_of(result.type)
        if result.storage == "scalar":
            return np.frombuffer(bytes(span), dtype, count=1)[0]
        shape = tuple(span.shape[: span.rank])
        size = int(np.prod(shape)) * dtype.itemsize
        if result.storage == "global":
            strides = tuple(stride * dtype.itemsize for stride in span.strides[: span.rank])
            memory = Memory(self.context, span.data or 0, size)
            return DeviceArray(memory.address, dtype, shape, strides, memory)
        array = np.empty(shape, dtype)
        ctypes.memmove(array.ctypes.data, span.data, size)
        runtime().croqFreeHostResult(span.data)
        return array


def _pack_argument(parameter: Parameter, argument: Any) -> Any:
    if parameter.storage == "scalar":
        dtype = dtype_of(parameter.type)
        value = np.array(operator.index(argument) if dtype.kind in "iu" else argument, dtype)
        return ctypes.create_string_buffer(value.reshape(()).tobytes())
    expected = DeviceArray if parameter.storage == "global" else np.ndarray
    if not isinstance(argument, expected):
        raise TypeError(
            f"parameter '{parameter.name}' is a {parameter.storage} span and takes a "
            f"{expected.__name__}, but got a {type(argument).__name__}"
        )
    if isinstance(argument, DeviceArray):
        return argument.span()
    assert isinstance(argument, np.ndarray)
    if parameter.written and not argument.flags.writeable:
        raise ValueError(f"parameter '{parameter.name}' is written, but its array is read-only")
    return make_span(argument.ctypes.data, argument.dtype, argument.shape, argument.strides)


class Library:
    """A compiled library, whose functions are its attributes."""

    def __init__(self, path: Path, context: Context) -> None:
        library = ctypes.CDLL(str(path))
        text = ctypes.c_char.in_dll(library, "croq_signatures")
        signatures = json.loads(ctypes.string_at(ctypes.addressof(text)))
        self.context = context
        self.arch: str = signatures["arch"]
        self.functions = {
            signature["name"]: Function(context, library, signature)
            for signature in signatures["functions"]
        }

    def __getattr__(self, name: str) -> Function:
        if name not in self.functions:
            raise AttributeError(f"no function '{name}' among {', '.join(self.functions)}")
        return self.functions[name]


def load(path: str | os.PathLike[str], context: Context | None = None) -> Library:
    """Loads a compiled library, to run on `context`; by default on a new "auto" context."""
    return Library(Path(path).absolute(), context or Context())
