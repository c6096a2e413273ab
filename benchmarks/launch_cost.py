"""Host time of a call, with all its checks, down to a driver that does nothing."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import croq
from cases import CASES, Case
from croq._capi import PREFIX, pointer_array
from croq._types import dtype_of
from croq.testing import Toolchain
from host_timer import measure, report
from problems import NumPyArrays, Problem

HERE = Path(__file__).absolute().parent
CALLS, RUNS = 100_000, 15


def build_loop(directory: Path) -> ctypes.CDLL:
    flags = ["-O2", "-shared", "-fPIC", f"-I{HERE.parent / 'include'}"]
    subprocess.check_call(["cc", *flags, HERE / "repeat.c", "-o", directory / "repeat.so"])
    return ctypes.CDLL(str(directory / "repeat.so"))


def pack(parameter: croq.Parameter, argument: Any) -> Any:
    if parameter.storage == "scalar":
        return ctypes.create_string_buffer(dtype_of(parameter.type).type(argument).tobytes())
    return argument.span()


def run_case(case: Case, toolchain: Toolchain, context: croq.Context, loop: ctypes.CDLL) -> None:
    library = croq.load(case.variants[0].program(toolchain).emit("shared"), context)
    function = library.functions[case.function]
    (on_host,) = Problem(case, function.parameters, case.tiny_sizes[0], NumPyArrays()).sets
    arguments = [context.upload(x) if hasattr(x, "shape") else x for x in on_host]
    values = list(map(pack, function.parameters, arguments))
    pointers = pointer_array([ctypes.addressof(value) for value in values])
    entry = ctypes.c_void_p(function.entry)
    samples = measure(
        lambda: context.check(loop.repeat(entry, context.handle, pointers, CALLS)), RUNS
    )
    report(f"{case.name}, from C", samples, 1e6 / CALLS, "us")
    samples = measure(lambda: [function(*arguments) for _ in range(1000)], RUNS)
    report(f"{case.name}, from Python", samples, 1e6 / 1000, "us")


def main() -> None:
    # The runtime finds this library by its soname, in place of any real driver.
    os.environ["CROQ_MOCK_IDLE"] = "1"
    ctypes.CDLL(str(PREFIX / "lib" / "mock" / "libcuda.so.1"))
    context = croq.Context("gpu")
    with tempfile.TemporaryDirectory() as scratch:
        loop = build_loop(Path(scratch))
        for case in CASES.values():
            run_case(case, Toolchain(Path(scratch)), context, loop)


if __name__ == "__main__":
    main()
