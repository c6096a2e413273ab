"""Choosing the fastest variant of a program, for each device and shape."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import statistics
import threading
import timeit
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, cast

from tqdm import tqdm

from croq import _cache, compiler
from croq.arrays import reach
from croq.context import Context
from croq.errors import ArgumentTypeError, ArgumentValueError, CompileError, Error
from croq.library import Function, Library, find_function, load

Defines = Mapping[str, object]
# Takes a variant and an action that runs it once and waits. Returns its cost.
Timer = Callable[["Variant", Callable[[], None]], float]

_GPU_TRIALS = 15


class Variant:
    """One configuration: a set of macros, or a prebuilt library. It is built when first needed."""

    def __init__(self, config: Defines | Path, build: Callable[[], Library]) -> None:
        self.config, self._build = config, build
        self._outcome: Library | CompileError | None = None

    @property
    def identity(self) -> str:
        if isinstance(self.config, Path):
            return _cache.digest(self.config.read_bytes())
        return repr(self.config)

    def build(self) -> Library | CompileError:
        if self._outcome is None:
            try:
                library = self._build()
                # Its host code is otherwise made at its first use.
                library.functions  # noqa: B018
                self._outcome = library
            except CompileError as error:
                self._outcome = error
        return self._outcome


class Trial(NamedTuple):
    """The outcome for one variant: its median time, or why it was skipped."""

    config: Defines | Path
    seconds: float | None
    error: str | None


class _Span(NamedTuple):
    written: bool
    on_host: bool
    address: int
    element_size: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Snapshot:
    """The bytes of the written arguments, to put back after each run."""

    def __init__(self, context: Context, stream: int, spans: Iterable[_Span]) -> None:
        self.context, self.stream = context, stream
        self.copies = []
        for span in spans:
            strides = [stride * span.element_size for stride in span.strides]
            before, after = reach(span.shape, strides, span.element_size)
            if span.written and after:
                start, copy = span.address - before, ctypes.create_string_buffer(before + after)
                if span.on_host:
                    ctypes.memmove(copy, start, len(copy))
                else:
                    context._copy_to_host(ctypes.addressof(copy), start, len(copy), stream)
                self.copies.append((span.on_host, start, copy))

    def restore(self) -> None:
        for on_host, start, copy in self.copies:
            if on_host:
                ctypes.memmove(start, copy, len(copy))
            else:
                self.context._copy_to_device(start, ctypes.addressof(copy), len(copy), self.stream)


class TunedFunction:
    """Calls the fastest variant. The first call for a device and shape finds which that is."""

    def __init__(self, tuner: Tuner, first: Function, first_digest: str) -> None:
        self.name, self.parameters, self.result = first.name, first.parameters, first.result
        # Those of the last search.
        self.trials: list[Trial] = []
        self._tuner, self._first, self._first_digest = tuner, first, first_digest
        self._chosen: dict[bytes, tuple[Variant, Function]] = {}
        self._searching = threading.Lock()

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._choose(arguments, named)[1](*arguments, **named)

    def best(self, *arguments: Any, **named: Any) -> Defines | Path:
        """The configuration that a call with these arguments uses."""
        return self._choose(arguments, named)[0].config

    def select(self, *arguments: Any, **named: Any) -> Function:
        """The function that a call with these arguments uses."""
        return self._choose(arguments, named)[1]

    def _choose(
        self, arguments: tuple[Any, ...], named: dict[str, Any]
    ) -> tuple[Variant, Function]:
        # Strides and alignment decide which variants can take an array at all.
        key = self._first._describe_layouts(arguments, named)
        if key not in self._chosen:
            context, stream, spans = self._first._locate(*arguments, **named)
            call = _Call(context, stream, [_Span(*span) for span in spans], arguments, named)
            with self._searching:
                if key not in self._chosen:
                    self._chosen[key] = self._recall_or_search(call)
        return self._chosen[key]

    def _recall_or_search(self, call: _Call) -> tuple[Variant, Function]:
        variants = self._tuner.variants
        layouts = [(s.address % 16, s.element_size, s.shape, s.strides) for s in call.spans]
        key: object = (call.context.name, layouts)
        # The digest stands for the source, its includes, the options and the compiler.
        key = [self._first_digest, [variant.identity for variant in variants], self.name, key]
        saved = _cache.read("autotune", key)
        if saved is None or isinstance(variants[saved[0]].build(), CompileError):
            index = self._search(call)
            _cache.write("autotune", key, index, {})
        else:
            index = saved[0]
        return variants[index], self._get_function(variants[index])

    def _get_function(self, variant: Variant) -> Function:
        library = variant.build()
        if isinstance(library, CompileError):
            raise library
        if self.name not in library.functions:
            raise Error(f"there is no function '{self.name}'")
        return library.functions[self.name]

    def _search(self, call: _Call) -> int:
        variants = self._tuner.variants
        self._tuner.build_all()
        # An earlier launch's failure must not be blamed on a variant.
        call.context.synchronize(call.stream)
        snapshot = _Snapshot(call.context, call.stream, call.spans)
        self.trials = [
            self._try(variant, call, snapshot)
            for variant in self._tuner.show_progress(variants, f"Timing {self.name}")
        ]
        times = {i: t.seconds for i, t in enumerate(self.trials) if t.seconds is not None}
        if not times:
            raise ArgumentValueError(_list_failures((t.config, t.error) for t in self.trials))
        return min(times, key=times.__getitem__)

    def _try(self, variant: Variant, call: _Call, snapshot: _Snapshot) -> Trial:
        def enqueue() -> None:
            function(*call.arguments, **call.named)

        def run() -> None:
            enqueue()
            call.context.synchronize(call.stream)

        def measure() -> float:
            try:
                if self._tuner.timer:
                    return self._tuner.timer(variant, run)
                if call.context.is_simulator:
                    return timeit.timeit(run, number=1)
                return call.context._time(call.stream, enqueue)
            finally:
                snapshot.restore()

        try:
            function = self._get_function(variant)
            measure()  # Loads the kernels.
            trials = 1 if call.context.is_simulator else _GPU_TRIALS
            return Trial(variant.config, statistics.median(measure() for _ in range(trials)), None)
        except ArgumentTypeError:
            raise
        except Error as error:
            return Trial(variant.config, None, str(error))


class _Call(NamedTuple):
    context: Context
    stream: int
    spans: list[_Span]
    arguments: Sequence[Any]
    named: dict[str, Any]


def _list_failures(failures: Iterable[tuple[object, object]]) -> str:
    return "no variant is valid" + "".join(f"\n{config}: {error}" for config, error in failures)


class Tuner:
    """Variants of a program. Its attributes are the program's functions, tuned."""

    def __init__(self, variants: list[Variant], timer: Timer | None, progress: bool | None) -> None:
        self.variants, self.timer, self._progress = variants, timer, progress
        built = (variant.build() for variant in variants)
        first = next((library for library in built if isinstance(library, Library)), None)
        if first is None:
            raise CompileError(_list_failures((v.config, v.build()) for v in variants))
        self.functions = {
            name: TunedFunction(self, function, first.digest)
            for name, function in first.functions.items()
        }

    def __getattr__(self, name: str) -> TunedFunction:
        return cast(TunedFunction, find_function(self, name))

    def show_progress(self, items: Iterable[Any], label: str) -> Iterable[Any]:
        hidden = None if self._progress is None else not self._progress
        bar: Iterable[Any] = tqdm(items, label, total=len(self.variants), disable=hidden)
        return bar

    def build_all(self) -> None:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(self.show_progress(pool.map(Variant.build, self.variants), "Compiling"))


def autotune(
    source: compiler.Source | Sequence[str | os.PathLike[str]],
    space: Mapping[str, Iterable[object]] | Sequence[Defines] | None = None,
    *,
    defines: Defines | None = None,
    timer: Timer | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Tuner:
    """Tunes `source` over a space of macros, or chooses among a list of prebuilt libraries.

    `space` gives each macro's values, of which all combinations are tried, or lists the
    combinations. `defines` are common to all, and `options` go to `compile` or `load`.
    The progress bar shows by default if standard error is a terminal.
    """
    if isinstance(source, list | tuple):
        if space is not None or defines is not None:
            raise ValueError("prebuilt libraries take no macros")
        variants = [Variant(Path(p), functools.partial(load, p, **options)) for p in source]
    else:
        build = functools.partial(compiler.compile, cast(compiler.Source, source), **options)
        variants = [
            Variant(config, functools.partial(build, defines={**(defines or {}), **config}))
            for config in _list_configs(space or [])
        ]
    if not variants:
        raise ValueError("there is nothing to choose from")
    return Tuner(variants, timer, progress)


def _list_configs(space: Mapping[str, Iterable[object]] | Sequence[Defines]) -> Sequence[Defines]:
    if not isinstance(space, Mapping):
        return space
    return [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]
