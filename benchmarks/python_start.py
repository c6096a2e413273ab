"""Time to import the package and to compile the GEMM, each in a new process.

CPU time includes that of ptxas. Other processes disturb it less than wall time.
"""

import json
import os
import subprocess
import sys
import tempfile

import numpy as np
import numpy.typing as npt

from cases import EXAMPLES
from host_timer import report

RUNS = 11
PROBE = """
import resource, sys, time
times = []
def stamp():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = time.process_time() + children.ru_utime + children.ru_stime
    times.append([time.perf_counter(), cpu])
stamp()
import croq
stamp()
from pathlib import Path
kernels = croq.compile(Path(sys.argv[1]), device="sim")
stamp()
kernels.gemm
stamp()
print(times)
"""


def probe(runs: int, **settings: str) -> npt.NDArray[np.float64]:
    """Seconds by step, clock and run."""
    command = [sys.executable, "-c", PROBE, str(EXAMPLES / "gemm_hopper.co")]
    environment = os.environ | settings
    stamps = [json.loads(subprocess.check_output(command, env=environment)) for _ in range(runs)]
    return np.diff(np.stack(stamps, axis=-1), axis=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        hits = probe(RUNS + 1, CROQ_CACHE="1", CROQ_CACHE_DIR=cache)[..., 1:]
    misses = probe(RUNS, CROQ_CACHE="0")
    for label, (wall, cpu) in {
        "import croq": hits[0],
        "croq.compile, cached": hits[1],
        "its first function, cached": hits[2],
        "croq.compile, not cached": misses[1],
        "its first function, not cached": misses[2],
    }.items():
        report(f"{label}, wall", list(wall), 1e3, "ms")
        report(f"{label}, CPU", list(cpu), 1e3, "ms")


if __name__ == "__main__":
    main()
