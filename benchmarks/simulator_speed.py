"""CPU time, over all threads, of a GEMM and an addition on the simulator with no sanitizer."""

import functools
import os
import sys
import time

import croq
from cases import CASES, EXAMPLES
from cases.base import Size
from host_timer import measure, report
from problems import NumPyArrays, Problem

# A case, its file, its size, and the seconds that it may take.
RUNS = [("gemm_f16", "gemm_hopper.co", (1024,) * 3, 10), ("add", "add.co", (4096, 4096), 5)]


def time_case(name: str, source: str, size: Size) -> list[float]:
    case = CASES[name]
    function = croq.compile(EXAMPLES / source, device=croq.Context("sim")).functions[case.function]
    problem = Problem(case, function.parameters, size, NumPyArrays())
    samples = measure(functools.partial(function, *problem.sets[0]), 3, time.process_time)
    if not problem.measure_error(problem.written(problem.sets[0])) <= case.tolerance:
        sys.exit(f"error: the result of {source} is wrong")
    return samples


def main() -> None:
    os.environ["CROQ_SIM_SANITIZE"] = "0"
    for name, source, size, target in RUNS:
        label = f"{source} {'x'.join(map(str, size))}, target {target} s"
        report(label, time_case(name, source, size), 1, "s")


if __name__ == "__main__":
    main()
