"""Source to cubin with no cache: Croq as a whole process, Triton in a warm one."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

from cases import CASES, EXAMPLES, module
from croq.testing.toolchain import TOOLS
from host_timer import measure, report

RUNS = 15


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(CROQ_CACHE="0", TRITON_ALWAYS_COMPILE="1", TRITON_CACHE_DIR=scratch)
        for case in CASES.values():
            command = [str(TOOLS / "croq"), "build", str(EXAMPLES / case.kernels[0].source)]
            command += ["--arch", "sm_90a", "--emit", "cubin", "-o", str(Path(scratch) / "out")]
            command += [f"-D{name}={value}" for name, value in case.defines.items()]
            samples = measure(functools.partial(subprocess.check_call, command), RUNS)
            report(f"Croq, {case.name}", samples, 1e3, "ms")
        samples = measure(lambda: module("triton_peers.gemm").compile_gemm(128), RUNS)
        report("Triton, TMA GEMM with the same tiles", samples, 1e3, "ms")


if __name__ == "__main__":
    main()
