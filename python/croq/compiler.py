"""Compiling programs, through the disk cache."""

from __future__ import annotations

import functools
import json
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from croq import _cache, _runtime, _toolchain
from croq.context import Context, choose_context
from croq.errors import CompileError, CompileWarning
from croq.library import Function, Library

_QUOTED_INCLUDE = re.compile(rb'include\s*"([^"\0\n]+)"')


class SupportsBytecode(Protocol):
    def to_bytecode(self) -> bytes: ...


Source = str | bytes | os.PathLike[str] | SupportsBytecode


class _Options(NamedTuple):
    name: bytes
    is_mlir: bool
    defines: list[str]
    include_dirs: list[bytes]
    arch: str
    default_arch: str
    line_info: bool
    fast_math: bool
    runtime_check: str


class _Program:
    """The steps of a compilation. Each runs when it is first needed, unless the cache has it."""

    def __init__(self, text: bytes, options: _Options) -> None:
        key = [_cache.digest(text), repr(options), _toolchain.identify()]
        record, self.kernels = _look_up(key) or _build(key, text, options)
        self.options = options
        self.digest = _cache.digest(json.dumps([key, record], sort_keys=True).encode())

    def _continue(self, step: str, *arguments: str | bytes) -> dict[str, bytes]:
        # The digest covers all but a variant's name.
        key = [self.digest, step, *arguments[:1]]
        if entry := _cache.read("kernels", key):
            return entry[1]
        _toolchain.prepare()
        outputs: dict[str, bytes] = _run(step, self.kernels["bytecode"], self.options, *arguments)
        _cache.write("kernels", key, None, outputs)
        return outputs

    def get_host_code(self) -> dict[str, bytes]:
        return self._continue("compile_host")

    def get_variant(self, name: str) -> dict[str, bytes]:
        if name == self.kernels["variant"].decode():
            return self.kernels
        return self._continue("compile_variant", name, self.kernels["device_library"])


class Kernels(Library):
    """A compiled program. `ptx` and `cubin` are its fast variant.

    Its host code is made when a function is first asked for, and the general variant when a call
    first needs it.
    """

    def __init__(self, program: _Program, device: str | Context) -> None:
        self.context, self._is_pinned = choose_context(device)
        self._program, self.digest = program, program.digest
        self.arch = program.kernels["arch"].decode()
        self.ptx = program.kernels["ptx"].decode(errors="replace")
        self.cubin = program.kernels["cubin"]

    @property
    def mlir(self) -> str:
        """The program as it was read."""
        from croq import ir

        return str(ir.parse(self._program.kernels["bytecode"]))

    @functools.cached_property
    def functions(self) -> dict[str, Function]:  # type: ignore[override]
        from croq import _compiler

        host = self._program.get_host_code()
        variants, get_code = host["variants"].decode().splitlines(), self._program.get_variant
        code = _compiler.HostCode(host["object"], variants, self.arch, get_code, _runtime.LIBRARY)
        return self._bind(json.loads(host["signatures"]), code.find_entry)


def compile(
    source: Source,
    *,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    arch: str | None = None,
    device: str | Context = "auto",
    language: Literal["co", "mlir"] | None = None,
    line_info: bool = False,
    fast_math: bool = False,
    runtime_check: Literal["none", "entry", "low", "medium", "high", "all"] | None = None,
) -> Kernels:
    """Compiles the file at a `Path`, source text, MLIR bytecode, or a module of `croq.ir`.

    Text is `.co` unless `language` says otherwise. `arch` defaults to the device's.
    """
    if language not in (None, "co", "mlir"):
        raise ValueError(f"language must be 'co' or 'mlir', but is {language!r}")
    if isinstance(include_dirs, str | os.PathLike):
        raise TypeError(f"include_dirs must be a list of directories, but is {include_dirs!r}")
    name, text = _read(source)
    options = _Options(
        name=os.fsencode(name),
        is_mlir=language == "mlir" if language else name.lower().endswith(".mlir"),
        defines=[_spell(macro, value) for macro, value in (defines or {}).items()],
        include_dirs=[os.fsencode(directory) for directory in include_dirs],
        arch=arch or "",
        default_arch="" if arch else choose_context(device)[0].arch,
        line_info=line_info,
        fast_math=fast_math,
        runtime_check=runtime_check or "",
    )
    program = _Program(text, options)
    if diagnostics := program.kernels["diagnostics"]:
        warnings.warn(diagnostics.decode(errors="replace").rstrip(), CompileWarning, stacklevel=2)
    return Kernels(program, device)


def _read(source: Source) -> tuple[str, bytes]:
    if isinstance(source, os.PathLike):
        return os.fspath(source), Path(source).read_bytes()
    if isinstance(source, str):
        if re.fullmatch(r"[^\s{]+\.(co|mlir|mlirbc)", source):
            raise TypeError(f"a str is source text; to compile a file, pass Path({source!r})")
        return "<source>", source.encode()
    if isinstance(source, bytes):
        return "<source>", source
    if hasattr(source, "to_bytecode"):
        return "<module>", source.to_bytecode()
    raise TypeError(f"source must be a Path, text or IR, but is of type {type(source).__name__}")


def _spell(macro: str, value: object) -> str:
    if value is None:
        return macro
    return f"{macro}={int(value) if isinstance(value, bool) else value}"


def _look_up(key: object) -> _cache.Entry | None:
    entry = _cache.read("kernels", key)
    if entry is None:
        return None
    record = entry[0]
    is_fresh = all(_toolchain.stamp(path) == old for path, old in record["tools"].items()) and all(
        _digest_file(path) == old for path, old in record["includes"].items()
    )
    return entry if is_fresh else None


def _run(step: str, *arguments: object) -> Any:
    from croq import _compiler

    try:
        return getattr(_compiler, step)(*arguments)
    except CompileError:
        raise
    except RuntimeError as error:
        raise CompileError(f"error: {error}") from None


def _build(key: object, text: bytes, options: _Options) -> _cache.Entry:
    tools = {path: _toolchain.stamp(path) for path in _toolchain.prepare()}
    outputs, included = _run("compile_kernels", text, options)
    record = {"tools": tools, "includes": _describe_includes(text, options, included)}
    _cache.write("kernels", key, record, outputs)
    return record, outputs


def _digest_file(path: str) -> str | None:
    try:
        return _cache.digest(Path(path).read_bytes()) if os.path.isfile(path) else None
    except OSError:
        return None


def _describe_includes(
    text: bytes, options: _Options, included: dict[bytes, bytes]
) -> dict[str, str | None]:
    """The digest of each file that was included, and of each that might be in its place."""
    directories = {*map(os.path.dirname, [options.name, *included]), *options.include_dirs}
    prefixes = {os.path.join(directory, b"") for directory in directories}
    names = {name for file in [text, *included.values()] for name in _QUOTED_INCLUDE.findall(file)}
    # A macro may have spelt the name.
    names |= {path.removeprefix(prefix) for path in included for prefix in prefixes}
    candidates = {os.fsdecode(os.path.join(prefix, name)) for prefix in prefixes for name in names}
    return {path: _digest_file(path) for path in candidates} | {
        os.fsdecode(path): _cache.digest(content) for path, content in included.items()
    }
