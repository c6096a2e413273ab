# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""Matrix products on TMA and wgmma."""

from typing import Any

import triton
import triton.language as tl

from triton_peers import hopper


@triton.jit
def _place(tile, m, n, tile_m: tl.constexpr, tile_n: tl.constexpr):
    # Tiles go down bands of eight rows, which share their columns in L2.
    band_size = 8 * tl.cdiv(n, tile_n)
    first_row, in_band = tile // band_size * 8, tile % band_size
    band_rows = tl.minimum(tl.cdiv(m, tile_m) - first_row, 8)
    return (first_row + in_band % band_rows) * tile_m, in_band // band_rows * tile_n


@triton.jit
def _multiply(a, b, c, tile, m, n, k):
    tile_m: tl.constexpr = a.block_shape[0]
    tile_n: tl.constexpr = b.block_shape[0]
    tile_k: tl.constexpr = a.block_shape[1]
    row, column = _place(tile, m, n, tile_m, tile_n)
    total = tl.zeros((tile_m, tile_n), tl.float32)
    for step in range(tl.cdiv(k, tile_k)):
        total = tl.dot(a.load([row, step * tile_k]), b.load([column, step * tile_k]).T, total)
    # Stored in halves, the tile leaves shared memory for one more stage.
    left, right = total.reshape(tile_m, 2, tile_n // 2).permute(0, 2, 1).split()
    c.store([row, column], left.to(c.dtype))
    c.store([row, column + tile_n // 2], right.to(c.dtype))


@triton.jit
def _gemm(a, b, c, m, n, k, count, programs: tl.constexpr):
    if programs is None:
        _multiply(a, b, c, tl.program_id(0), m, n, k)
    else:
        for tile in tl.range(tl.program_id(0), count, programs, flatten=True):
            _multiply(a, b, c, tile, m, n, k)


def gemm(
    a: Any, b: Any, c: Any, tile_m: int, tile_n: int, tile_k: int, persistent: bool, **options: int
) -> Any:
    """c = a * b^T."""
    (m, n), k = c.shape, a.shape[1]
    count = triton.cdiv(m, tile_m) * triton.cdiv(n, tile_n)
    programs = hopper.count_multiprocessors(c) if persistent else None
    operands = hopper.tiles(a, tile_m, tile_k), hopper.tiles(b, tile_n, tile_k)
    result = hopper.tiles(c, tile_m, tile_n // 2)
    _gemm[(min(programs or count, count),)](*operands, result, m, n, k, count, programs, **options)
    return c


@triton.jit
def _block_scaled(a, a_scales, b, b_scales, c, m, n, blocks, tile_m: tl.constexpr):
    row, column = _place(tl.program_id(0), m, n, tile_m, 128)
    rows = row + tl.arange(0, tile_m)
    total = tl.zeros((tile_m, 128), tl.float32)
    for block in range(blocks):
        scales = tl.load(a_scales + block * m + rows, rows < m)
        scales *= tl.load(b_scales + column // 128 * blocks + block)
        product = tl.dot(a.load([row, block * 128]), b.load([column, block * 128]).T)
        total += product * scales[:, None]
    c.store([row, column], total.to(c.dtype))


def block_scaled(
    a: Any, a_scales: Any, b: Any, b_scales: Any, c: Any, tile_m: int, **options: int
) -> Any:
    (m, n), blocks = c.shape, a_scales.shape[0]
    operands = hopper.tiles(a, tile_m, 128), a_scales, hopper.tiles(b, 128, 128), b_scales
    grid = (triton.cdiv(m, tile_m) * triton.cdiv(n, 128),)
    _block_scaled[grid](*operands, hopper.tiles(c, tile_m, 128), m, n, blocks, tile_m, **options)
    return c
