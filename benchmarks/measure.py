"""Checking, tuning and timing all contenders of a case at one size."""

import contextlib
import datetime
import functools
import importlib.metadata
import importlib.util
import math
import statistics
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import contenders
import croq
from cases.base import COPY, HOPPER, Case, Size, UnsupportedError, Variant, describe, module
from contenders import Contender
from croq.testing import CompileError, Toolchain
from problems import Arrays, NumPyArrays, Problem, TorchArrays
from results import CROQ, Result, Trial
from timers import CaptureError, EventTimer, GraphTimer, HostTimer, Timer

TUNING_ROUNDS, ROUNDS = 5, 21
# A contender and its variant.
Name = tuple[str, str]


@dataclass(frozen=True)
class Settings:
    device: str
    store: Path
    arch: str | None = None
    # Whether peers are checked on the CPU where there is no GPU.
    rehearses: bool = False


class Bench:
    """A device, and the libraries that can use it."""

    def __init__(self, settings: Settings) -> None:
        self.context = croq.Context(settings.device)
        self.arch = settings.arch or self.context.arch
        self.toolchain = Toolchain(settings.store)
        self.is_timed = not self.context.is_simulator and _has_torch_gpu()
        self.arrays: Arrays = NumPyArrays()
        if self.is_timed:
            _set_up_torch_gpu()
        self.has_peers = self.is_timed or settings.rehearses
        if self.has_peers:
            self.arrays = TorchArrays("cuda" if self.is_timed else "cpu")

    def describe_software(self) -> str:
        versions = [f"code for {self.arch}"]
        for name in ["torch", "triton", "nvidia-cublas", "nvidia-cudnn-cu13"] * self.is_timed:
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                versions.append(f"{name} {importlib.metadata.version(name)}")
        return ", ".join(versions)

    def load(self, case: Case, variant: Variant) -> croq.Function:
        try:
            self.context.check_arch(self.arch)
        except croq.Error as error:
            raise UnsupportedError(error) from None
        try:
            library = variant.program(self.toolchain, self.arch).emit("shared")
        except CompileError as error:
            if self.arch == HOPPER or error.status != 1:
                raise
            raise UnsupportedError(error.stderr) from None
        return croq.load(library, self.context).functions[case.function]

    def synchronize(self) -> None:
        if self.is_timed:
            module("torch").cuda.synchronize()
        self.context.synchronize()


def _has_torch_gpu() -> bool:
    return bool(importlib.util.find_spec("torch") and module("torch").cuda.is_available())


def _set_up_torch_gpu() -> None:
    torch = module("torch")
    # The default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    torch.backends.cudnn.benchmark = True
    # Sums are in f32 throughout, as Croq's are.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False


class WrongResultError(Exception):
    pass


@dataclass
class _Entry:
    trial: Trial
    make: Callable[[], Contender]
    # From the time of a call to that of the case's work.
    scale: float = 1
    timer: Timer | None = None
    samples: list[float] = field(default_factory=list)


class Job:
    """`announce` hears who runs next, in case they take the process with them.

    `banned` are those that did before, with the reason.
    """

    def __init__(
        self,
        bench: Bench,
        case: Case,
        size: Size,
        announce: Callable[[Name | None], None] = lambda name: None,
        banned: Mapping[Name, str] | None = None,
        uses_graphs: bool = True,
    ) -> None:
        self.bench, self.case, self.size = bench, case, size
        self.announce, self.banned, self.uses_graphs = announce, banned or {}, uses_graphs

    def run(self) -> Result:
        entries = [_Entry(Trial(CROQ, str(v)), self._load(v)) for v in self.case.variants]
        if parameters := self._find_parameters():
            self.problem = Problem(self.case, parameters, self.size, self.bench.arrays)
            if self.bench.is_timed:
                self.problem.outgrow_cache()
            if self.bench.has_peers:
                self.bench.arrays.start_afresh()
                entries += self._list_peers()
        for entry in entries:
            self._attempt(entry, self._admit)
        if self.bench.is_timed:
            self._time_finalists(self._tune(entries))
        date = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        trials = [entry.trial for entry in entries]
        return Result(self.case.name, self.size, date, trials, self.uses_graphs)

    def _find_parameters(self) -> list[croq.Parameter] | None:
        for variant in self.case.variants:
            with contextlib.suppress(UnsupportedError, CompileError):
                return self.bench.load(self.case, variant).parameters
        return None

    def _load(self, variant: Variant) -> Callable[[], Contender]:
        return lambda: contenders.from_croq(self.bench.load(self.case, variant), self.problem)

    def _list_peers(self) -> Iterator[_Entry]:
        for peer in self.case.peers:
            for config in peer.space if self.bench.is_timed or not peer.needs_gpu else []:
                make = functools.partial(contenders.from_peer, peer, config, self.problem)
                yield _Entry(Trial(peer.name, describe("", config).strip()), make)
        if self.bench.is_timed and self.case.unit == "TB/s":
            copies = contenders.get_copies(self.bench.arrays)
            scale = self.case.work(*self.size) / (2 * contenders.COPIED_BYTES)
            for name in copies:
                yield _Entry(Trial(COPY, name), functools.partial(copies.__getitem__, name), scale)

    def _attempt(self, entry: _Entry, step: Callable[[_Entry], None]) -> None:
        """One broken contender must not cost the others' figures."""
        trial = entry.trial
        name = (trial.contender, trial.variant)
        if name in self.banned:
            trial.status, trial.reason = "FAILED", self.banned[name]
            return
        self.announce(name)
        try:
            step(entry)
        except CaptureError:
            raise
        except Exception as error:
            is_refusal = _is_refusal(error)
            trial.status = "skipped" if is_refusal else "FAILED"
            trial.reason = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
            trial.seconds = entry.timer = None
            if not is_refusal and not isinstance(error, WrongResultError):
                traceback.print_exc()
            # If it has broken the device for this process, this ends it, and blames the variant.
            self.bench.synchronize()
        self.announce(None)

    def _check(self, entry: _Entry, contender: Contender, run: Callable[[], object]) -> None:
        is_checked = entry.trial.contender != COPY
        if is_checked:
            has_run = contender.results[0] is not None
            problem = self.problem
            problem.poison(
                contender.get_outputs(problem) if has_run else problem.written(problem.sets[0])
            )
        run()
        self.bench.synchronize()
        if is_checked:
            error = self.problem.measure_error(contender.get_outputs(self.problem))
            entry.trial.error = error if math.isfinite(error) else None
            if not error <= self.case.tolerance:
                raise WrongResultError(f"{error:.1e}, where {self.case.tolerance:.0e} is allowed")

    def _admit(self, entry: _Entry) -> None:
        contender = entry.make()
        self._check(entry, contender, lambda: contender.enqueue(0))
        if self.bench.is_timed:
            device_timer = GraphTimer if self.uses_graphs else EventTimer
            entry.timer = (HostTimer if self.case.times_host else device_timer)(contender)

    def _take_turns(self, entries: list[_Entry], rounds: int) -> list[_Entry]:
        """So all see the same clocks and temperature. Returns those that have not failed."""

        def sample(entry: _Entry) -> None:
            assert entry.timer
            entry.samples.append(entry.timer.sample() * entry.scale)

        for entry in entries:
            entry.samples.clear()
        for number in range(rounds):
            # Nobody always follows the same rival.
            for entry in entries[:: -1 if number % 2 else 1]:
                if entry.timer:
                    self._attempt(entry, sample)
        return [entry for entry in entries if entry.timer]

    def _tune(self, entries: list[_Entry]) -> list[_Entry]:
        """The fastest variant of each contender, and Croq's untuned one."""
        timed, winners = self._take_turns(entries, TUNING_ROUNDS), {}
        for entry in sorted(timed, key=lambda entry: -statistics.median(entry.samples)):
            entry.trial.tuning_seconds = statistics.median(entry.samples)
            winners[entry.trial.contender] = entry
        return [e for e in timed if e is entries[0] or e is winners[e.trial.contender]]

    def _time_finalists(self, finalists: list[_Entry]) -> None:
        def finish(entry: _Entry) -> None:
            assert entry.timer
            # What was timed must itself give the result: a graph can miss a launch.
            self._check(entry, entry.timer.contender, entry.timer.sample)
            low, median, high = statistics.quantiles(entry.samples)
            entry.trial.seconds, entry.trial.spread = median, (high - low) / median

        for entry in self._take_turns(finalists, ROUNDS):
            self._attempt(entry, finish)


def _is_refusal(error: Exception) -> bool:
    if isinstance(error, UnsupportedError | ModuleNotFoundError | croq.ArgumentValueError):
        return True
    # Triton's word and Croq's for a kernel that needs more shared memory than this GPU has.
    return type(error).__name__ == "OutOfResources" or "bytes of shared memory, but" in str(error)
