# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""The peers in Triton. Its compiler reads annotations, so a kernel has only those it knows."""

from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.tools.tensor_descriptor import TensorDescriptor

TILE_M, TILE_K = 128, 64
# By the width of the tile: what fits in shared memory beside the output tile.
GEMM_OPTIONS = {128: {"num_warps": 8, "num_stages": 4}, 256: {"num_warps": 8, "num_stages": 3}}


@triton.jit
def _gemm(a, b, c, m, n, k, tile_m: tl.constexpr, tile_n: tl.constexpr, tile_k: tl.constexpr):
    # Blocks go down bands of eight rows of tiles, which share their columns in L2.
    band_size = 8 * tl.cdiv(n, tile_n)
    first_row = tl.program_id(0) // band_size * 8
    band_rows = tl.minimum(tl.cdiv(m, tile_m) - first_row, 8)
    in_band = tl.program_id(0) % band_size
    row = (first_row + in_band % band_rows) * tile_m
    column = in_band // band_rows * tile_n

    total = tl.zeros((tile_m, tile_n), tl.float32)
    for depth in range(0, k, tile_k):
        total = tl.dot(a.load([row, depth]), b.load([column, depth]).T, total)
    c.store([row, column], total.to(tl.float16))


def _tile_shapes(tile_n: int) -> dict[str, list[int]]:
    return {"a": [TILE_M, TILE_K], "b": [tile_n, TILE_K], "c": [TILE_M, tile_n]}


def gemm(a: Any, b: Any, c: Any, tile_n: int) -> Any:
    """c = a * b^T, on TMA and wgmma."""
    (m, n), k = c.shape, a.shape[1]
    descriptors = map(TensorDescriptor.from_tensor, (a, b, c), _tile_shapes(tile_n).values())
    grid = (triton.cdiv(m, TILE_M) * triton.cdiv(n, tile_n),)
    _gemm[grid](*descriptors, m, n, k, TILE_M, tile_n, TILE_K, **GEMM_OPTIONS[tile_n])
    return c


def compile_gemm(tile_n: int) -> Any:
    """Compiles for Hopper, which needs no GPU."""
    tiles = {"tile_m": TILE_M, "tile_n": tile_n, "tile_k": TILE_K}
    signature = {name: f"tensordesc<fp16{tile}>" for name, tile in _tile_shapes(tile_n).items()}
    signature |= dict.fromkeys("mnk", "i32") | dict.fromkeys(tiles, "constexpr")
    source = ASTSource(_gemm, signature, tiles)
    return triton.compile(source, GPUTarget("cuda", 90, 32), GEMM_OPTIONS[tile_n])
