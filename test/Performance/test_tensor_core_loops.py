"""The SASS of the main loops that use wgmma, beside Triton's."""

import re
import subprocess

import pytest

from cases import EXAMPLES
from croq.testing import Program

triton = pytest.importorskip("triton")

IN_FLIGHT, DRAINED = "WARPGROUP.DEPBAR.LE gsb0, 0x1", "WARPGROUP.DEPBAR.LE gsb0, 0x0"


def is_wgmma(instruction):
    return bool(re.search(r"\b[HQ]GMMA\.", instruction))


def main_loop(cubin):
    """The instructions of the first loop that multiplies, with none inside it that does."""
    listing = subprocess.check_output(
        [triton.knobs.nvidia.nvdisasm.path, "-c", cubin], text=True, stderr=subprocess.DEVNULL
    )
    labels, code = {}, []
    for label, instruction in re.findall(r"^(\.L_\w+):|/\*[0-9a-f]+\*/ +(.*?) *;", listing, re.M):
        if label:
            labels[label] = len(code)
            continue
        code.append(" ".join(instruction.split()))
        target = re.search(r"BRA.*\((\.L_\w+)\)", instruction)
        if target and target[1] in labels and any(map(is_wgmma, code[labels[target[1]] :])):
            return code[labels[target[1]] :]
    raise AssertionError("no loop multiplies")


def our_loop(toolchain, example):
    return main_loop(Program(toolchain, EXAMPLES / example).emit("cubin"))


@pytest.mark.parametrize(
    ("example", "tile_n", "stages"),
    [("gemm_plain.co", 256, 3), ("gemm.co", 256, 4), ("gemm_hopper.co", 128, 4)],
)
def test_gemm(toolchain, tmp_path, monkeypatch, example, tile_n, stages):
    from triton_peers import offline

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    (tmp_path / "peer").write_bytes(offline.gemm(tile_n, stages).asm["cubin"])
    ours, theirs = our_loop(toolchain, example), main_loop(tmp_path / "peer")
    assert IN_FLIGHT in ours
    assert DRAINED not in ours
    assert not any("BAR.SYNC" in instruction for instruction in ours)
    costs = [len(loop) / sum(map(is_wgmma, loop)) for loop in (ours, theirs)]
    print(f"{example}: {costs[0]:.1f} instructions for each wgmma, and Triton {costs[1]:.1f}")
    assert costs[0] <= costs[1]


def test_softmax_runs_beside_the_multiplications(toolchain):
    """A warpgroup hands on its turn once it has started both products, and before any softmax."""
    loop = our_loop(toolchain, "flash_attention_hopper.co")
    products = [at for at, instruction in enumerate(loop) if is_wgmma(instruction)]
    powers = [at for at, instruction in enumerate(loop) if "MUFU.EX2" in instruction]
    turn = next(at for at, instruction in enumerate(loop) if "SYNCS.ARRIVE" in instruction)
    assert products[-1] < turn < loop.index(IN_FLIGHT) < powers[0]
    assert powers[-1] < loop.index(DRAINED)
    assert not any("BAR.SYNC" in instruction for instruction in loop)
