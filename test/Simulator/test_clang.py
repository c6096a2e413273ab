"""Calibration: C++ that Clang compiles to PTX, against the same C++ on the host."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

import croq

INPUTS = Path(__file__).parent / "Inputs"
TO_PTX = ["--target=nvptx64", "--cuda-feature=+ptx87", "-S", "-o-"]
COUNT, RESULTS = 500, 160


def clang(source, *arguments):
    common = ["-std=c++20", "-fwrapv", "-ffp-contract=off", "-fno-math-errno", INPUTS / source]
    return subprocess.run(
        ["clang++-22", *common, *arguments], check=True, stdout=subprocess.PIPE
    ).stdout


@pytest.fixture(scope="module")
def inputs():
    rng = np.random.default_rng(0)
    values = np.frombuffer(rng.bytes(16 * COUNT), np.int64) >> rng.integers(0, 64, 2 * COUNT)
    edges = [0, 1, -1, 2**7, 2**15, 2**31, 2**31 - 1, 2**63 - 1, -(2**63)]
    pairs = np.ravel([(a, b) for a in edges for b in edges])
    values[: pairs.size] = pairs
    return values


@pytest.fixture(scope="module")
def expected(inputs, tmp_path_factory):
    library = tmp_path_factory.mktemp("clang") / "ordinary.so"
    clang("ordinary.cpp", "-O1", "-shared", "-fPIC", "-o", library)
    out = np.zeros((COUNT, RESULTS), np.uint64)
    ctypes.CDLL(library).run(inputs.ctypes, out.ctypes, COUNT)
    return out


@pytest.mark.parametrize(
    "flags",
    [
        "-march=sm_80 -O0",
        "-march=sm_80 -O2 -gline-tables-only",
        "-march=sm_90a -O3 -DSHORT_POINTERS -Xclang -fcuda-short-ptr -mllvm -nvptx-short-ptr",
    ],
)
@pytest.mark.parametrize("seed", [None, 1])
def test_ordinary_code(inputs, expected, flags, seed):
    ptx = clang("ordinary.cpp", *TO_PTX, *flags.split())
    context = croq.Context("sim", seed)
    out = context.upload(np.zeros_like(expected))
    croq.PtxKernel(ptx.decode()).launch(context, 1, COUNT, context.upload(inputs), out)
    np.testing.assert_array_equal(out.numpy(), expected)


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_cluster(seed):
    ptx = clang("cluster.cpp", *TO_PTX, "-march=sm_90a", "-O2").decode()
    assert ".multicast::cluster.L2::cache_hint" in ptx
    # Only CUDA has an attribute for the cluster's size.
    ptx = ptx.replace(")\n{", ") .reqnctapercluster 2, 2\n{")
    context = croq.Context("sim", seed)
    rows = np.arange(6 * 64, dtype=np.int32).reshape(2, 3, 64)
    out = context.upload(np.zeros((2, 2, 3, 2, 64), np.int32))
    croq.PtxKernel(ptx).launch(context, (6, 4), 64, context.upload(rows), out)
    np.testing.assert_array_equal(out.numpy(), np.einsum("abi,yx->aybxi", rows, [[2, 3], [4, 1]]))


def test_printing_is_in_order_and_ends_at_a_failure(simulator, capfd):
    ptx = clang("print.cpp", *TO_PTX, "-march=sm_80", "-O2")
    with pytest.raises(croq.Error, match="the assertion 'block < 2' at print.cpp:7 failed"):
        croq.PtxKernel(ptx.decode()).launch(simulator, 9, 2)
    assert capfd.readouterr().out.splitlines() == [
        f"{block}.{thread:02} -8589934592 {thread / 4:.2f} ff é x%"
        for block in range(3)
        for thread in range(2)
    ]
