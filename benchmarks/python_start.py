"""Time to import the package and to compile the GEMM, each in a new process."""

import json
import os
import subprocess
import sys
import tempfile

from cases import EXAMPLES
from host_timer import report

RUNS = 11
PROBE = """
import sys, time
start = time.perf_counter()
import croq
imported = time.perf_counter()
from pathlib import Path
kernels = croq.compile(Path(sys.argv[1]), device="sim")
compiled = time.perf_counter()
kernels.gemm
print([imported - start, compiled - imported, time.perf_counter() - compiled])
"""


def probe(**settings: str) -> list[float]:
    command = [sys.executable, "-c", PROBE, str(EXAMPLES / "gemm_hopper.co")]
    seconds: list[float] = json.loads(subprocess.check_output(command, env=os.environ | settings))
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        probe(CROQ_CACHE="1", CROQ_CACHE_DIR=cache)
        hits = [probe(CROQ_CACHE="1", CROQ_CACHE_DIR=cache) for _ in range(RUNS)]
    misses = [probe(CROQ_CACHE="0") for _ in range(RUNS)]
    report("import croq", [run[0] for run in hits], 1e3, "ms")
    report("croq.compile, cached", [run[1] for run in hits], 1e3, "ms")
    report("its first function, cached", [run[2] for run in hits], 1e3, "ms")
    report("croq.compile, not cached", [run[1] for run in misses], 1e3, "ms")
    report("its first function, not cached", [run[2] for run in misses], 1e3, "ms")


if __name__ == "__main__":
    main()
