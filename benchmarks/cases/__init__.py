"""The cases that kernels.py measures."""

from cases import attention, gemm, memory, windows
from cases.base import EXAMPLES, Case, module

CASES = {case.name: case for case in [*gemm.CASES, *attention.CASES, *memory.CASES, *windows.CASES]}

__all__ = ["CASES", "EXAMPLES", "Case", "module"]
