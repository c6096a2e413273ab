"""Reads, builds, changes and lowers `tileflow` IR. `croq.compile` takes the resulting Module."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from croq._compiler import ir as _native
from croq._compiler.ir import Attribute, Block, Module, Operation, Type, Value
from croq.ir.builder import Builder
from croq.ir.types import TileCollection, span, tiles

__all__ = [
    "Attribute",
    "Block",
    "Builder",
    "Module",
    "Operation",
    "TileCollection",
    "Type",
    "Value",
    "import_co",
    "parse",
    "span",
    "tiles",
]


def _read(source: str | bytes | os.PathLike[str]) -> tuple[str | bytes, str]:
    if isinstance(source, os.PathLike):
        return Path(source).read_bytes(), os.fspath(source)
    return source, "<source>"


def parse(source: str | bytes | os.PathLike[str]) -> Module:
    """Reads and verifies MLIR: text, bytecode, or a file of either."""
    return _native.parse(*_read(source))


def import_co(
    source: str | os.PathLike[str],
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
) -> Module:
    """Translates `.co` text, or a file of it."""
    macros = [f"{name}={value}" for name, value in (defines or {}).items()]
    return _native.import_co(*_read(source), macros, [os.fspath(path) for path in include_dirs])
