"""What the tests and the benchmarks share."""

from croq.testing.guards import call_guarded
from croq.testing.toolchain import CompileError, Program, Toolchain

__all__ = ["CompileError", "Program", "Toolchain", "call_guarded"]
