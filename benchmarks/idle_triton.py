# mypy: disable-error-code="no-untyped-def, untyped-decorator, misc"
"""Triton's own launch path, down to the mock driver. It needs PyTorch, but no GPU."""

import os
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import CudaDriver, CudaLauncher


class _IdleDriver(CudaDriver):
    """Answers faster than PyTorch would, and loads nothing."""

    def __init__(self, function: int) -> None:
        self.launcher_cls = CudaLauncher
        self.get_current_device, self.get_current_stream = int, abs
        self.utils = types.SimpleNamespace(
            load_binary=lambda *_: (1, function, 0, 0, 1024),
            get_device_properties=lambda _: {"max_shared_mem": 227 * 1024},
        )

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


@triton.jit
def _add(a, b, c, n, tile: tl.constexpr):
    at = tl.program_id(0) * tile + tl.arange(0, tile)
    tl.store(c + at, tl.load(a + at, at < n) + tl.load(b + at, at < n), at < n)


def make_add(driver: Path, function: int, a: Any, b: Any, c: Any) -> Callable[[], object]:
    """`function` is any memory that the mock may take for a kernel."""
    os.environ["TRITON_LIBCUDA_PATH"] = str(driver)
    # Triton's launcher names functions of the driver that it never calls here.
    sys.setdlopenflags(os.RTLD_LAZY)
    triton.runtime.driver.set_active(_IdleDriver(function))
    count = a.numel()
    grid = (triton.cdiv(count, 1024),)
    return lambda: _add[grid](a, b, c, count, 1024)
