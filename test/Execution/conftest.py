"""Fixtures for tests that compile a program and run it on the device that `--device` names.

def test_add(build, arch):
    kernels = build(SOURCE, arch=arch, defines={"TILE": 64})
    kernels.add(a, b, out)
    np.testing.assert_array_equal(out, a + b)

These tests also run on GPU hosts that have no compiler (see docs/gpu.md), so
they reach the tools only through `build`, `compile_error` and `tool`, with the
same inputs in every run.
"""

import functools

import pytest

import croq
from croq.testing import CompileError, Program, call_guarded


class Kernels:
    """A compiled program. Its functions are attributes, called as `call_guarded` calls them."""

    def __init__(self, program, context):
        self.program, self.context = program, context
        self.library = croq.load(program.emit("shared"), context)

    def __getattr__(self, name):
        return functools.partial(call_guarded, getattr(self.library, name))

    @property
    def ptx(self):
        return self.program.emit("ptx").read_text()


@pytest.fixture(params=["sm_80", "sm_90a"])
def arch(request):
    return request.param


@pytest.fixture
def build(toolchain, context):
    """build(text or Path, arch="sm_90a", defines=None, flags=(), suffix=".co", seed=None)

    With a seed the simulator completes asynchronous work in a random order. A
    GPU has an order of its own, and ignores it.
    """

    def build(source, *options, seed=None, **named_options):
        program = Program(toolchain, source, *options, **named_options)
        try:
            context.check_arch(program.arch)
        except croq.Error as error:
            pytest.skip(str(error))
        is_seeded = seed is not None and context.is_simulator
        return Kernels(program, croq.Context("sim", seed) if is_seeded else context)

    return build


@pytest.fixture
def compile_error(toolchain):
    """Takes what `build` takes, and returns the diagnostics of a program that is rejected."""

    def compile_error(source, *options, **named_options):
        with pytest.raises(CompileError) as failure:
            Program(toolchain, source, *options, **named_options).emit("ptx")
        assert failure.value.status == 1, failure.value
        return failure.value.stderr

    return compile_error


@pytest.fixture
def tool(toolchain):
    """tool("croq-opt", flags..., input=text) returns the standard output for that input file."""

    def tool(*command, input, name="input"):
        return (toolchain.run([*command, name], {name: input.encode()}) / "stdout").read_text()

    return tool
