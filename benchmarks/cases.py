"""The kernels that kernels.py measures: one entry for each."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from croq.testing import Program, Toolchain

EXAMPLES = Path(__file__).absolute().parents[1] / "examples"


@dataclass(frozen=True)
class Case:
    name: str
    source: str  # In examples/.
    function: str
    # Each size is the arguments of `arguments` and `work`.
    sizes: Sequence[tuple[int, ...]]
    # A size for the simulator.
    tiny_size: tuple[int, ...]
    # For each parameter: a shape to fill with random numbers, an array, or a scalar.
    arguments: Callable[..., Sequence[Any]]
    # From the parameters that are only read, with floats in float64, to the written
    # one, or to a tuple of them.
    reference: Callable[..., Any]
    # From all parameters, as PyTorch tensors, to what `reference` gives. Ratios are
    # to the first.
    peers: Mapping[str, Callable[..., Any]]
    # Operations or bytes, for a `unit` of TFLOP/s or TB/s.
    work: Callable[..., float]
    unit: str
    # The largest |result - reference| / |reference|.
    tolerance: float = 1e-3
    arch: str = "sm_90a"
    defines: Mapping[str, object] = field(default_factory=dict)

    def program(self, toolchain: Toolchain) -> Program:
        return Program(toolchain, EXAMPLES / self.source, self.arch, self.defines)


def module(name: str) -> Any:
    """Imports a peer's library only once that peer runs."""
    return importlib.import_module(name)


GEMM = Case(
    name="gemm",
    source="gemm_hopper.co",
    function="gemm",
    sizes=[(n, n, n) for n in (1024, 2048, 4096, 8192)],
    tiny_size=(130, 200, 328),
    arguments=lambda m, n, k: [(m, k), (n, k), (m, n)],
    reference=lambda a, b: a @ b.T,
    peers={
        "cuBLAS": lambda a, b, c: module("torch").mm(a, b.T, out=c),
        "Triton 128x128": lambda a, b, c: module("triton_peers").gemm(a, b, c, 128),
        "Triton 128x256": lambda a, b, c: module("triton_peers").gemm(a, b, c, 256),
    },
    work=lambda m, n, k: 2 * m * n * k,
    unit="TFLOP/s",
)

MATRICES = [(4096, 4096), (8192, 8192), (4093, 8191)]

ADD = Case(
    name="add",
    source="add.co",
    function="add",
    sizes=MATRICES,
    tiny_size=(5, 1031),
    arguments=lambda m, n: [(m, n)] * 3,
    reference=lambda a, b: a + b,
    peers={"PyTorch": lambda a, b, c: module("torch").add(a, b, out=c)},
    work=lambda m, n: 3 * 4 * m * n,
    unit="TB/s",
    tolerance=1e-7,
    arch="sm_80",
)

PAD = Case(
    name="pad",
    source="pad.co",
    function="pad",
    sizes=MATRICES,
    tiny_size=(19, 260),
    arguments=lambda m, n: [(m, n), (m + 8, n + 8)],
    reference=lambda src: np.pad(src, 4),
    peers={"PyTorch": lambda src, dst: module("torch").nn.functional.pad(src, (4,) * 4)},
    work=lambda m, n: 4 * (m * n + (m + 8) * (n + 8)),
    unit="TB/s",
    tolerance=0,
    arch="sm_80",
)

TRANSPOSE = Case(
    name="transpose",
    source="transpose.co",
    function="transpose",
    sizes=MATRICES,
    tiny_size=(67, 130),
    arguments=lambda m, n: [(m, n), (n, m)],
    reference=lambda src: src.T,
    peers={"PyTorch": lambda src, dst: dst.copy_(src.T)},
    work=lambda m, n: 2 * 4 * m * n,
    unit="TB/s",
    tolerance=0,
    arch="sm_80",
)

CASES = [GEMM, ADD, PAD, TRANSPOSE]
