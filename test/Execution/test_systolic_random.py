"""Random affine nests: their distances, verdicts and results against enumeration."""

import ast
import random
import re

import numpy as np
import pytest
from affine_nests import EXTENT, random_nest
from numpy.testing import assert_array_equal

from croq.testing import CompileError

REMARK = re.compile(r"remark: (\w+) dependence of '\w+' from access (\d+) to access (\d+): (.*)")


def check(toolchain, nests):
    """The diagnostics of each nest."""
    texts = [nest.mlir("f") + "// -----\n" for nest in nests]
    owners = [number for number, text in enumerate(texts) for _ in text.splitlines()]
    command = ["croq-opt", "--split-input-file", "--tileflow-check-systolic=report", "input"]
    # Some of them are refused.
    with pytest.raises(CompileError, match="exit status 1") as failure:
        toolchain.run(command, {"input": "".join(texts).encode()})
    output = failure.value.stderr
    diagnostics = [""] * len(nests)
    for line, message in re.findall(r"^input:(\d+):\d+: (.*)", output, re.MULTILINE):
        diagnostics[owners[int(line) - 1]] += message + "\n"
    return diagnostics


def parse_distances(diagnostics):
    return {
        (kind, int(source), int(sink)): set(ast.literal_eval(f"[{vectors.replace(')', ',)')}]"))
        for kind, source, sink, vectors in REMARK.findall(diagnostics)
    }


def check_results(build, nests):
    source = "".join(nest.mlir(f"f{number}") for number, nest in enumerate(nests))
    kernels = build(source, suffix=".mlir")
    rng = np.random.default_rng(0)
    for number, nest in enumerate(nests):
        arrays = [rng.integers(1 << 20, size=[EXTENT] * rank, dtype="i4") for rank in nest.ranks]
        expected = [array.copy() for array in arrays]
        nest.run(expected)
        getattr(kernels, f"f{number}")(*arrays, *(nest.counts[loop] for loop in nest.dynamic))
        for actual, wanted in zip(arrays, expected, strict=True):
            assert_array_equal(actual, wanted, nest.mlir("f") + str(nest.counts))


@pytest.mark.parametrize("seed", range(2))
def test_static_nests(toolchain, build, seed):
    rng = random.Random(seed)
    nests = [random_nest(rng) for _ in range(30)]
    for nest, diagnostics in zip(nests, check(toolchain, nests), strict=True):
        assert parse_distances(diagnostics) == nest.distances(), nest.mlir("f")
        assert ("error:" not in diagnostics) == nest.is_legal(), nest.mlir("f") + diagnostics
    legal = [nest for nest in nests if nest.is_legal()]
    assert 10 <= len(legal) < len(nests)
    check_results(build, legal)


@pytest.mark.parametrize("seed", range(1))
def test_dynamic_nests(toolchain, build, seed):
    """A nest is accepted only if it is legal for every trip count."""
    rng = random.Random(seed)
    nests = [random_nest(rng, is_dynamic=True) for _ in range(30)]
    verdicts = zip(nests, check(toolchain, nests), strict=True)
    accepted = [nest for nest, diagnostics in verdicts if "error:" not in diagnostics]
    assert len(accepted) >= 8
    assert all(nest.is_legal() for nest in accepted)
    check_results(build, accepted)
