"""Compiles gemm_hopper.co, runs it, and compares the result with NumPy's in float64."""

import argparse
import sys
from pathlib import Path

import numpy as np

import croq

SOURCE = Path(__file__).parent / "gemm_hopper.co"
# Rounding the result to f16 alone gives 2e-4.
TOLERANCE = 1e-3


def open_device(name: str) -> croq.Context:
    context = croq.Context(name)
    if name == "auto" and context.arch != "sm_90a":
        print(f"{context.name} is not a Hopper GPU; using the simulator", file=sys.stderr)
        return croq.Context("sim")
    return context


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["auto", "gpu", "sim"], default="auto")
    parser.add_argument("--shape", type=int, nargs=3, default=[256] * 3, metavar=("M", "N", "K"))
    options = parser.parse_args()
    m, n, k = options.shape
    if min(m, n, k) < 1:
        parser.error("M, N and K must be positive")

    context = open_device(options.device)
    kernels = croq.compile(SOURCE, arch="sm_90a", device=context)
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal((rows, k)).astype(np.float16) for rows in (m, n))
    c = np.full((m, n), np.nan, np.float16)
    kernels.gemm(a, b, c)

    expected = a.astype(np.float64) @ b.astype(np.float64).T
    error = np.linalg.norm(c - expected) / np.linalg.norm(expected)
    is_right = error < TOLERANCE
    print(
        f"{SOURCE.name} at {m}x{n}x{k} on {context.name}: "
        f"relative error {error:.1e} against float64: {'ok' if is_right else 'WRONG'}"
    )
    return 0 if is_right else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except croq.Error as error:
        sys.exit(str(error))
