"""Runs jobs in a worker process, so that a crash or a hang costs only its kernel's figure."""

import collections
import contextlib
import multiprocessing
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import croq
from cases import CASES
from cases.base import Size
from measure import Bench, Job, Name, Settings
from results import CROQ, Result, Trial
from timers import CaptureError

# Seconds without a word from the worker. A peer may be compiling, and the simulator is slow.
KERNEL_PATIENCE, PATIENCE = 30, 240
# A fault that all variants of a file share must not cost a new process for each.
MAX_DEATHS_OF_A_FILE = 2


def serve(connection: Connection, settings: Settings) -> None:
    try:
        bench = Bench(settings)
    except (croq.Error, ModuleNotFoundError) as error:
        sys.exit(str(error))
    connection.send((bench.context.name, bench.describe_software(), bench.arch, bench.is_timed))
    with contextlib.suppress(EOFError):
        while True:
            case, size, *options = connection.recv()
            try:
                connection.send(Job(bench, CASES[case], size, connection.send, *options).run())
            except CaptureError as error:
                connection.send(CaptureError(str(error)))
                return


class WorkerError(Exception):
    """The worker has ended, or has been ended."""


class Supervisor:
    """Past `deadline`, a time of `time.monotonic`, its methods raise TimeoutError."""

    def __init__(
        self, settings: Settings, deadline: float, target: Callable[..., None] = serve
    ) -> None:
        self.settings, self.deadline, self.target = settings, deadline, target
        self.banned: dict[str, dict[Name, str]] = collections.defaultdict(dict)
        self.without_graphs: set[str] = set()
        self.process: Any = None

    def start(self) -> None:
        # A forked process cannot use CUDA.
        processes = multiprocessing.get_context("spawn")
        self.connection, theirs = processes.Pipe()
        self.process = processes.Process(target=self.target, args=(theirs, self.settings))
        self.process.start()
        theirs.close()
        self.device, self.software, self.arch, self.is_timed = self._receive(PATIENCE)

    def stop(self) -> None:
        if self.process:
            self.connection.close()
            self.process.join(1)
            self.process.kill()
            self.process.join(KERNEL_PATIENCE)
            self.process = None

    def _receive(self, patience: float) -> Any:
        end = min(time.monotonic() + patience, self.deadline)
        # The processes that the worker starts may hold its end of the pipe open.
        while not self.connection.poll(0.1) and self.process.is_alive():
            if time.monotonic() >= end and end < self.deadline:
                raise WorkerError(f"hung for {patience} s")
            self._check_deadline()
        self._check_deadline()
        with contextlib.suppress(EOFError, ConnectionError):
            if self.connection.poll():
                return self.connection.recv()
        raise WorkerError("ended its process")

    def _check_deadline(self) -> None:
        if time.monotonic() >= self.deadline:
            raise TimeoutError

    def run(self, case: str, size: Size) -> Result:
        while True:
            try:
                return self._run_once(case, size)
            except CaptureError as error:
                print(f"{case}: going on with no CUDA graphs, after: {error}", flush=True)
                is_ours = self.running and self.running[0] == CROQ
                self.without_graphs.update(CASES if is_ours else [case])
            except WorkerError as error:
                if self.running is None:
                    self.stop()
                    return Result(case, size, "", [Trial("Benchmark", "", "FAILED", str(error))])
                print(f"{case}: {' '.join(self.running)} {error}; starting again", flush=True)
                self._ban(case, self.running, f"{error} at {size}")
            self.stop()

    def _run_once(self, case: str, size: Size) -> Result:
        self.running: Name | None = None
        if not self.process:
            self.start()
        self.connection.send((case, size, self.banned[case], case not in self.without_graphs))
        while True:
            is_kernel = self.is_timed and self.running and self.running[0] == CROQ
            message = self._receive(KERNEL_PATIENCE if is_kernel else PATIENCE)
            if isinstance(message, Result):
                return message
            if isinstance(message, CaptureError):
                raise message
            self.running = message

    def _ban(self, case: str, name: Name, reason: str) -> None:
        banned = self.banned[case]
        banned[name] = reason
        variants = {(CROQ, str(variant)): variant.source for variant in CASES[case].variants}
        siblings = [other for other, source in variants.items() if source == variants.get(name)]
        if sum(other in banned for other in siblings) >= MAX_DEATHS_OF_A_FILE:
            for other in siblings:
                banned.setdefault(other, "not tried, since others of its file crashed or hung")
