"""The compiler can stop after each stage, and go on from the IR that it printed."""

import numpy as np
import pytest
from arrays import EXAMPLES, blank, numbers

STAGES = ["check", "plan", "lower-to-affine", "lower-to-nvgpu", "lower-to-nvvm"]

SOURCE = """
__co__ void running_sum(global f32 [M, N] a, global f32 [M, N] b) {
  parallel i by cdiv(M, 8) : block {
    shared f32 [8, 32] sum {0};
    foreach j in cdiv(N, 32) {
      f = dma.copy.async a.subspan(8, 32).at(i, j) => shared;
      wait f;
      parallel {y, x} by [8, 32] : thread sum.at(y, x) += f.data.at(y, x);
      dma.copy sum => b.subspan(8, 32).at(i, j);
    }
  }
}
"""
GEMM = (EXAMPLES / "gemm_hopper.co").read_text()


@pytest.fixture
def lower(tool):
    def lower(source, stage, arch="sm_90a"):
        imported = tool("croq-translate", "--import-co", input=source, name="kernel.co")
        return tool("croq-opt", f"--tileflow-{stage}=arch={arch}", input=imported)

    return lower


@pytest.mark.parametrize("stage", STAGES[:-1])
def test_copies_resume(build, lower, arch, stage):
    a, b = numbers(11, 96, dtype="f4"), blank(11, 96, dtype="f4")
    kernels = build(lower(SOURCE, stage, arch), arch=arch, suffix=".mlir")
    for columns in (96, 71):
        kernels.running_sum(a[:, :columns].copy(), b[:, :columns])
        expected = a.reshape(11, 3, 32).cumsum(1).reshape(11, 96)
        np.testing.assert_array_equal(b[:, :columns], expected[:, :columns])


@pytest.mark.parametrize("stage", STAGES)
def test_the_gemm_resumes(build, lower, stage):
    a, b, c = numbers(70, 72) % 3, numbers(24, 72) % 3, blank(70, 24, dtype="f2")
    build(lower(GEMM, stage), suffix=".mlir").gemm(a.astype("f2"), b.astype("f2"), c)
    np.testing.assert_array_equal(c, a @ b.T)


@pytest.mark.parametrize("source", [SOURCE, GEMM], ids=["copies", "gemm"])
def test_the_three_tools_give_the_kernel_of_croq_build(build, lower, tool, source):
    ptx = tool("croq-translate", "--mlir-to-ptx", input=lower(source, "to-nvvm-pipeline"))
    assert ptx == build(source).ptx
