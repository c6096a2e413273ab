"""The benchmark's logic, with stand-ins for what needs a GPU."""

import dataclasses
import itertools

import numpy as np
import pytest

import croq
import kernels
import triton_peers
from cases import CASES, GEMM


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_each_case_matches_its_reference(case, toolchain, simulator):
    (row,) = kernels.run_case(case, toolchain, simulator, timed=False)
    assert (row.status, row.microseconds, row.rate) == ("ok", None, None)


class NumPyPeer:
    def __init__(self, peer, problem, sets, device):
        self.enqueue = lambda call: peer(*problem.copy_arguments(np.copy))

    def compute(self):
        return [self.enqueue(0)]


def test_only_right_results_are_timed(toolchain, simulator, monkeypatch):
    seconds = iter([1e-3, 2e-3])

    class ScriptedTimer:
        def __init__(self, context, enqueue, sets):
            typical = next(seconds)
            self.sample = itertools.cycle([typical] * 7 + [1.0]).__next__

    monkeypatch.setattr(kernels, "GraphTimer", ScriptedTimer)
    monkeypatch.setattr(kernels, "PeerContender", NumPyPeer)
    peers = {
        "right": lambda a, b, c: a.astype(float) @ b.T,
        "wrong": lambda a, b, c: a.astype(float) @ b.T * 1.01,
        "idle": lambda a, b, c: c,
        "broken": lambda a, b, c: 1 / 0,
        "absent": lambda a, b, c: __import__("no_such_module"),
    }
    case = dataclasses.replace(GEMM, peers=peers)
    function = croq.load(case.program(toolchain).emit("shared"), simulator).gemm
    ours, right, *others = kernels.run_size(case, function, (8, 16, 64), timed=True)

    assert (ours.microseconds, ours.ratio, right.ratio) == pytest.approx((1000, 2, 1))
    assert ours.rate == pytest.approx(2 * 8 * 16 * 64 / 1e-3 / 1e12)
    assert "1000.0 us" in str(ours)
    assert [(row.status, row.microseconds) for row in others] == [
        ("FAILED: wrong result", None),
        ("FAILED: wrong result", None),
        ("FAILED: ZeroDivisionError", None),
        ("skipped: No module named 'no_such_module'", None),
    ]


@pytest.mark.parametrize("tile_n", triton_peers.GEMM_OPTIONS)
def test_the_triton_peers_use_hopper_and_fit_it(tile_n, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    kernel = triton_peers.compile_gemm(tile_n)
    assert "wgmma.mma_async" in kernel.asm["ptx"]
    assert "cp.async.bulk.tensor" in kernel.asm["ptx"]
    assert kernel.metadata.shared <= 227 * 1024
