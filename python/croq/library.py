"""Compiled libraries and their functions."""

from __future__ import annotations

import ctypes
import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from croq import _runtime
from croq.context import Context, choose_context
from croq.errors import Error


class Parameter(NamedTuple):
    """A parameter, or a result. An extent is a number, a symbol, or None for any."""

    name: str
    type: str
    storage: Literal["global", "host", "scalar"]
    written: bool
    shape: tuple[int | str | None, ...] = ()
    is_stream: bool = False

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Parameter:
        name, shape = entry.get("name", "return"), tuple(entry.get("shape", ()))
        written, is_stream = entry.get("written", False), entry.get("stream", False)
        return cls(name, entry["type"], entry["storage"], written, shape, is_stream)


class Function(_runtime.Function):
    """Takes an array for each span and a number for each scalar, by position or by name."""

    def __init__(
        self,
        signature: dict[str, Any],
        find_entry: Callable[[str], int],
        context: Context,
        is_pinned: bool,
    ) -> None:
        self.name: str = signature["name"]
        self.parameters = [Parameter.from_json(entry) for entry in signature["parameters"]]
        self.result = Parameter.from_json(signature["result"]) if signature["result"] else None
        self.context = context
        # The address of the CroqEntry, and what keeps it loaded.
        self.entry, self._code = find_entry(self.name), find_entry
        super().__init__(self.name, self.entry, self.parameters, self.result, context, is_pinned)

    def __repr__(self) -> str:
        return f"<croq.Function {self.name}({', '.join(p.name for p in self.parameters)})>"


class Library:
    """A compiled library. Its functions are its attributes, and also in `functions`."""

    def __init__(self, image: bytes, device: str | Context = "auto", name: str = "library") -> None:
        self.context, self._is_pinned = choose_context(device)
        self.digest = hashlib.sha256(image).hexdigest()
        try:
            library = _open(image, self.digest)
            signatures = json.loads(ctypes.string_at(_find(library, "croq_signatures")))
        except (OSError, ValueError) as error:
            raise Error(f"{name} is not from `croq build --emit shared`: {error}") from None
        self.arch: str = signatures["arch"]
        self.functions = self._bind(signatures, lambda name: _find(library, f"croq_entry_{name}"))

    def _bind(
        self, signatures: dict[str, Any], find_entry: Callable[[str], int]
    ) -> dict[str, Function]:
        return {
            signature["name"]: Function(signature, find_entry, self.context, self._is_pinned)
            for signature in signatures["functions"]
        }

    def __getattr__(self, name: str) -> Function:
        return cast(Function, find_function(self, name))


def find_function(owner: object, name: str) -> object:
    """Implements __getattr__ on `owner.functions`."""
    # `copy` asks a blank object for its methods.
    functions = object.__getattribute__(owner, "functions") if vars(owner) else {}
    if name not in functions:
        raise AttributeError(f"no function '{name}' among {', '.join(functions)}")
    # The next look-up finds it at once.
    vars(owner)[name] = functions[name]
    return functions[name]


_opened: dict[str, ctypes.CDLL] = {}


def _open(image: bytes, digest: str) -> ctypes.CDLL:
    """Loads a private copy, once.

    The loader would answer a known path with its old code, and would crash if
    the file changed under it.
    """
    if digest not in _opened:
        with tempfile.NamedTemporaryFile(prefix=f"croq-{digest[:16]}-", suffix=".so") as file:
            file.write(image)
            file.flush()
            _opened[digest] = ctypes.CDLL(file.name)
    return _opened[digest]


def _find(library: ctypes.CDLL, symbol: str) -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(library, symbol))


def load(path: str | os.PathLike[str], device: str | Context = "auto") -> Library:
    """Loads a library from `croq build --emit shared`."""
    return Library(Path(path).read_bytes(), device, os.fspath(path))
