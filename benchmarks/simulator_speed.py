"""Wall time of the GEMM on the simulator."""

import functools
import sys
import tempfile
from pathlib import Path

import croq
from cases import GEMM
from contenders import CroqContender, Problem
from croq.testing import Toolchain
from host_timer import measure, report


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        library = GEMM.program(Toolchain(Path(scratch))).emit("shared")
        function = croq.load(library, croq.Context("sim")).functions[GEMM.function]
    for extent in (256, 512, 1024):
        problem = Problem(GEMM, function, (extent,) * 3)
        contender = CroqContender(function, problem, 1)
        if not problem.measure_error(contender.compute()) <= GEMM.tolerance:
            sys.exit(f"error: the result at {extent}^3 is wrong")
        report(f"gemm {extent}^3", measure(functools.partial(contender.enqueue, 0), 3), 1, "s")


if __name__ == "__main__":
    main()
