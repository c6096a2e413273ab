"""Checks each kernel's variants against float64, tunes them, and times them beside their peers.

Without a GPU that PyTorch can use, it only checks, at tiny sizes.
"""

import argparse
import contextlib
import fnmatch
import math
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import report
from cases import CASES
from cases.base import Case, Size, Variant, module
from croq.testing import CompileError, Toolchain
from measure import Settings
from results import Results
from supervisor import Supervisor, WorkerError


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Cases: {', '.join(CASES)}")
    add = parser.add_argument
    add("--case", action="append", metavar="PATTERN", help="such as 'gemm*'; may be repeated")
    add("--targets-only", action="store_true", help="leaves out the sizes that have no target")
    add("--minutes", type=float, default=math.inf, help="stops after this long")
    add("--resume", action="store_true", help="skips what the results hold with no failure")
    add("--results", type=Path, default=Path("results"), metavar="DIRECTORY")
    add("--device", choices=["auto", "gpu", "sim"], default="auto")
    add("--arch", help="by default the device's")
    add("--rehearse", action="store_true", help="with no GPU, checks the peers on the CPU too")
    add("--store", type=Path, help="keeps or replays the compiled kernels")
    options = parser.parse_args(arguments)
    if not options.minutes > 0:
        parser.error("--minutes must be positive")
    options.cases = {}
    for pattern in options.case or ["*"]:
        if not (names := fnmatch.filter(CASES, pattern)):
            parser.error(f"no case matches '{pattern}'; there are {', '.join(CASES)}")
        options.cases |= {name: CASES[name] for name in names}
    return options


def list_jobs(cases: Sequence[Case], is_timed: bool, targets_only: bool) -> list[tuple[str, Size]]:
    """Sizes with targets come first, and of those each case's first, in case time runs out."""
    ranked = []
    for case in cases:
        first = case.target_sizes if is_timed else case.tiny_sizes
        later = case.other_sizes if is_timed and not targets_only else []
        for group, sizes in enumerate([first, later]):
            ranked += [((group, n > 0), case.name, size) for n, size in enumerate(sizes)]
    return [(name, size) for _, name, size in sorted(ranked, key=lambda job: job[0])]


def build_variants(cases: Sequence[Case], toolchain: Toolchain, arch: str) -> None:
    def build(variant: Variant) -> None:
        # The store keeps an error too, and the variant's trial reports it.
        with contextlib.suppress(CompileError):
            variant.program(toolchain, arch).emit("shared")

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(build, [variant for case in cases for variant in case.variants]))


def finish(results: Results) -> None:
    if not (scores := [score for score in report.list_scores(results) if score.ratio]):
        return
    print(f"\n{report.format_scores(scores)}", flush=True)
    try:
        results.write(".png", module("plot").draw(scores, f"Croq on {results.device}"))
    except ModuleNotFoundError as error:
        print(f"There is no plot: {error}")


def run_jobs(supervisor: Supervisor, options: argparse.Namespace) -> int:
    results = Results(options.results, supervisor.device, supervisor.software)
    try:
        results.load()
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"error: {results.get_path('.json')} does not hold results: {error!r}")
    cases = list(options.cases.values())
    jobs = list_jobs(cases, supervisor.is_timed, options.targets_only)
    if options.resume:
        jobs = [job for job in jobs if job not in results.by_job or results.by_job[job].has_failed]
    remark = "" if supervisor.is_timed else "; timing needs a GPU and PyTorch"
    print(f"{results.device}, with {results.software}{remark}", flush=True)
    build_variants(cases, Toolchain(supervisor.settings.store), supervisor.arch)

    failures = 0
    for done, job in enumerate(jobs):
        try:
            result = supervisor.run(*job)
        except (TimeoutError, KeyboardInterrupt):
            print(f"Stopped with {len(jobs) - done} of {len(jobs)} sizes left for --resume")
            break
        failures += result.has_failed
        results.add(result)
        results.save()
        results.write(".md", report.format_report(results).encode())
        print(report.summarize(result), flush=True)
    finish(results)
    print(f"{failures} sizes had failures. The results are in {results.get_path('.*')}")
    return int(failures > 0)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse_options(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        store = options.store or Path(scratch)
        settings = Settings(options.device, store, options.arch, options.rehearse)
        supervisor = Supervisor(settings, time.monotonic() + 60 * options.minutes)
        try:
            supervisor.start()
            return run_jobs(supervisor, options)
        except (WorkerError, TimeoutError):
            sys.exit("error: the process that measures did not start")
        except OSError as error:
            sys.exit(f"error: {error}")
        finally:
            supervisor.stop()


if __name__ == "__main__":
    sys.exit(main())
