"""Checks each kernel of cases.py against float64, then times it beside its peers.

Without a GPU that PyTorch can use, it only checks, at a tiny size.
"""

import argparse
import dataclasses
import functools
import importlib.util
import json
import statistics
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

import croq
from cases import CASES, Case, module
from contenders import Contender, CroqContender, PeerContender, Problem
from croq.testing import Toolchain
from gpu_timer import GraphTimer

WARM_UP_ROUNDS, ROUNDS = 3, 21


@dataclasses.dataclass
class Row:
    case: str
    size: tuple[int, ...]
    contender: str
    status: str = "ok"
    error: float | None = None
    microseconds: float | None = None
    # The interquartile range, as a fraction of the median.
    spread: float | None = None
    rate: float | None = None
    unit: str | None = None
    # The first peer's time over this one's.
    ratio: float | None = None

    def __str__(self) -> str:
        cells = [f"{self.case:<25}{'x'.join(map(str, self.size)):<18}{self.contender:<16}"]
        if self.error is not None:
            cells.append(f"error {self.error:7.1e}")
        if self.microseconds is not None:
            cells.append(f"{self.microseconds:9.1f} us +-{self.spread:5.1%}")
            cells.append(f"{self.rate:7.2f} {self.unit}")
        if self.ratio is not None:
            cells.append(f"{self.ratio:5.2f}x")
        return "  ".join([*cells, self.status])


def has_torch_gpu() -> bool:
    return bool(importlib.util.find_spec("torch") and module("torch").cuda.is_available())


def time_rows(case: Case, timed: list[tuple[Row, GraphTimer]]) -> None:
    """Contenders take turns, so that all see the same clocks and temperature."""
    rounds = [[timer.sample() for _, timer in timed] for _ in range(WARM_UP_ROUNDS + ROUNDS)]
    medians = {}
    for index, (row, _) in enumerate(timed):
        low, median, high = statistics.quantiles(r[index] for r in rounds[WARM_UP_ROUNDS:])
        medians[row.contender] = median
        row.microseconds, row.spread = median * 1e6, (high - low) / median
        row.rate, row.unit = case.work(*row.size) / median / 1e12, case.unit
    if baseline := medians.get(next(iter(case.peers), "")):
        for row, _ in timed:
            row.ratio = baseline / medians[row.contender]


def run_size(case: Case, function: croq.Function, size: tuple[int, ...], timed: bool) -> list[Row]:
    problem = Problem(case, function, size)
    sets = problem.count_sets() if timed else 1
    makers: dict[str, Callable[[], Contender]] = {
        "Croq": functools.partial(CroqContender, function, problem, sets)
    }
    if timed:
        for name, peer in case.peers.items():
            makers[name] = functools.partial(PeerContender, peer, problem, sets, "cuda")

    rows, timers = [Row(case.name, size, name) for name in makers], []
    for row in rows:
        try:
            contender = makers[row.contender]()
            row.error = problem.measure_error(contender.compute())
            if not row.error <= case.tolerance:
                row.status = "FAILED: wrong result"
            elif timed:
                timers.append((row, GraphTimer(function.context, contender.enqueue, sets)))
        except ModuleNotFoundError as error:
            row.status = f"skipped: {error}"
        except Exception as error:
            if isinstance(error, croq.Error) and "bytes of shared memory, but" in str(error):
                # Code for sm_80 also runs on GPUs that have less of it.
                row.status = f"skipped: {error}"
                continue
            # One broken contender must not cost the others' figures.
            traceback.print_exc()
            row.status = f"FAILED: {type(error).__name__}"
    time_rows(case, timers)
    return rows


def run_case(case: Case, toolchain: Toolchain, context: croq.Context, timed: bool) -> list[Row]:
    try:
        context.check_arch(case.arch)
    except croq.Error as error:
        return [Row(case.name, (), "Croq", f"skipped: {error}")]
    library = croq.load(case.program(toolchain).emit("shared"), context)
    function = library.functions[case.function]
    sizes = case.sizes if timed else [case.tiny_size]
    try:
        return [row for size in sizes for row in run_size(case, function, size, timed)]
    except ModuleNotFoundError as error:
        return [Row(case.name, (), "Croq", f"skipped: {error}")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=[case.name for case in CASES])
    parser.add_argument("--device", choices=["auto", "gpu", "sim"], default="auto")
    parser.add_argument("--store", type=Path, help="keeps or replays the compiled kernels")
    parser.add_argument("--json", type=Path, help="where to write the rows")
    options = parser.parse_args()

    context = croq.Context(options.device)
    timed = not context.is_simulator and has_torch_gpu()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        toolchain = Toolchain(options.store or Path(scratch))
        for case in CASES:
            if not options.case or case.name in options.case:
                rows += run_case(case, toolchain, context, timed)

    if timed:
        print(f"{context.name}, PyTorch {module('torch').__version__}: medians of {ROUNDS} rounds")
    else:
        print(f"{context.name}: results checked; timing needs a GPU and PyTorch")
    print(*rows, sep="\n")
    if options.json:
        report = {"device": context.name, "rows": [dataclasses.asdict(row) for row in rows]}
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    return int(any(row.status.startswith("FAILED") for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except croq.Error as error:
        sys.exit(str(error))
