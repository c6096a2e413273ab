"""Wall time of a GEMM and of an addition on the simulator, with and without the sanitizer."""

import functools
import os
import sys

import croq
from cases import CASES, EXAMPLES
from cases.base import Size
from host_timer import measure, report
from problems import NumPyArrays, Problem

# A case, its file, its size, and the seconds that it may take with the sanitizer off.
RUNS = [("gemm_f16", "gemm_hopper.co", (1024,) * 3, 10), ("add", "add.co", (4096, 4096), 5)]


def time_case(name: str, source: str, size: Size) -> list[float]:
    case = CASES[name]
    function = croq.compile(EXAMPLES / source, device=croq.Context("sim")).functions[case.function]
    problem = Problem(case, function.parameters, size, NumPyArrays())
    samples = measure(functools.partial(function, *problem.sets[0]), 3)
    if not problem.measure_error(problem.written(problem.sets[0])) <= case.tolerance:
        sys.exit(f"error: the result of {source} is wrong")
    return samples


def main() -> None:
    for name, source, size, target in RUNS:
        for sanitizes in (False, True):
            os.environ["CROQ_SIM_SANITIZE"] = str(int(sanitizes))
            remark = "sanitized" if sanitizes else f"target {target} s"
            label = f"{source} {'x'.join(map(str, size))}, {remark}"
            report(label, time_case(name, source, size), 1, "s")


if __name__ == "__main__":
    main()
