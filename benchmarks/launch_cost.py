"""Host time of a call, with all its checks, down to a driver that does nothing.

No call blocks, so it is the thread's CPU time, which other processes disturb little.
Arguments choose among the cases of cases.py.
"""

import ctypes
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import croq
from cases import CASES, Case
from croq._capi import PREFIX, pointer_array
from croq._types import dtype_of
from croq.testing import Toolchain
from host_timer import measure, report
from problems import NumPyArrays, Problem

HERE = Path(__file__).absolute().parent
EXAMPLES = HERE.parent / "examples"
MOCK = PREFIX / "lib" / "mock"
CALLS, PYTHON_CALLS, RUNS = 100_000, 2000, 15
RETURNS = """
__co__ auto make(global f32 [M, N] a) {
  global f32 [M, N] out;
  dma.copy a => out;
  return out;
}
"""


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
        lambda: context.check(loop.repeat(entry, context.handle, pointers, CALLS)),
        RUNS,
        time.thread_time,
    )
    report(f"{case.name}, from C", samples, 1e6 / CALLS, "us")
    time_calls(f"{case.name}, from Python", lambda: function(*arguments))


def time_calls(label: str, call: Callable[[], object]) -> None:
    samples = measure(lambda: timeit.timeit(call, number=PYTHON_CALLS), RUNS, time.thread_time)
    report(label, samples, 1e6 / PYTHON_CALLS, "us")


def compare_arrays(kind: str, wrap: Callable[[Any], Any], context: croq.Context) -> None:
    """`wrap` makes a device array of a NumPy one."""
    add = croq.compile(EXAMPLES / "add.co", device=context).add
    make = croq.compile(RETURNS, device=context).make
    a, b, c = (wrap(np.zeros((4, 1024), np.float32)) for _ in range(3))
    time_calls(f"add, {kind}", lambda: add(a, b, c))
    time_calls(f"a result, {kind}", lambda: make(a))
    tuned = croq.autotune(EXAMPLES / "add.co", [{}], device=context).add
    time_calls(f"add, tuned, {kind}", lambda: tuned(a, b, c))


def compare_with_triton(loop: ctypes.CDLL, context: croq.Context) -> None:
    """On tensors in the host's memory, which the idle driver never touches."""
    torch, api, name = importlib.import_module("torch"), ctypes.pythonapi, b"dlpack_exchange_api"
    api.PyCapsule_GetPointer.restype = loop.poseAsGpu.restype = ctypes.c_void_p
    api.PyCapsule_New.restype = ctypes.py_object
    table = api.PyCapsule_GetPointer(ctypes.py_object(torch.Tensor.__dlpack_c_exchange_api__), name)
    table = loop.poseAsGpu(ctypes.c_void_p(table))
    torch.Tensor.__dlpack_c_exchange_api__ = api.PyCapsule_New(ctypes.c_void_p(table), name, None)
    compare_arrays("PyTorch", torch.from_numpy, context)
    a, b, c = (torch.zeros(4, 1024) for _ in range(3))
    time_calls("PyTorch's own new_empty", lambda: a.new_empty((4, 1024)))
    kernel = ctypes.create_string_buffer(64)
    add = importlib.import_module("idle_triton").make_add(MOCK, ctypes.addressof(kernel), a, b, c)
    time_calls("add, PyTorch, with Triton", add)


def main() -> None:
    # The runtime finds this library by its soname, in place of any real driver.
    os.environ.update(CROQ_MOCK_IDLE="1", CROQ_CACHE="0")
    ctypes.CDLL(str(MOCK / "libcuda.so.1"))
    context = croq.Context("gpu")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRITON_CACHE_DIR"] = scratch
        loop = build_loop(Path(scratch))
        for case in CASES.values():
            if not sys.argv[1:] or case.name in sys.argv[1:]:
                run_case(case, Toolchain(Path(scratch)), context, loop)
        compare_arrays("DeviceArray", context.upload, context)
        if importlib.util.find_spec("torch"):
            compare_with_triton(loop, context)
        else:
            print("Without PyTorch, Triton cannot be timed.")


if __name__ == "__main__":
    main()
