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


@triton.jit
def _softmax(x, y, n, width: tl.constexpr):
    columns = tl.arange(0, width)
    at = tl.program_id(0) * n + columns
    values = tl.load(x + at, columns < n, float("-inf"))
    weights = tl.exp(values - tl.max(values))
    tl.store(y + at, weights / tl.sum(weights), columns < n)


def softmax(x: Any, y: Any) -> Any:
    rows, n = x.shape
    _softmax[(rows,)](x, y, n, triton.next_power_of_2(n))
    return y


@triton.jit
def _norm(x, weight, bias, epsilon, y, n, width: tl.constexpr):
    columns = tl.arange(0, width)
    at, inside = tl.program_id(0) * n + columns, columns < n
    values = tl.load(x + at, inside, 0).to(tl.float32)
    if bias is not None:
        values = tl.where(inside, values - tl.sum(values) / n, 0)
    values *= tl.rsqrt(tl.sum(values * values) / n + epsilon) * tl.load(weight + columns, inside)
    if bias is not None:
        values += tl.load(bias + columns, inside)
    tl.store(y + at, values, inside)


def norm(x: Any, weight: Any, bias: Any, epsilon: float, y: Any) -> Any:
    """LayerNorm, or RMSNorm if `bias` is None, with the whole row in registers."""
    rows, n = x.shape
    width = triton.next_power_of_2(n)
    _norm[(rows,)](x, weight, bias, epsilon, y, n, width, num_warps=min(max(width // 512, 1), 16))
    return y


@triton.jit
def _gemm_fp8(a, a_scales, b, b_scales, c, blocks):
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 128
    total = tl.zeros((128, 128), tl.float32)
    for block in range(blocks):
        scales = tl.load(a_scales + (row + tl.arange(0, 128)) * blocks + block)
        scales *= tl.load(b_scales + tl.program_id(1) * blocks + block)
        product = tl.dot(a.load([row, block * 128]), b.load([column, block * 128]).T)
        total += product * scales[:, None]
    c.store([row, column], total.to(tl.bfloat16))


def gemm_fp8(a: Any, a_scales: Any, b: Any, b_scales: Any, c: Any) -> Any:
    """For extents that are multiples of 128."""
    a_tiles, b_tiles, c_tiles = (TensorDescriptor.from_tensor(x, [128, 128]) for x in (a, b, c))
    _gemm_fp8[(len(a) // 128, len(b) // 128)](
        a_tiles, a_scales, b_tiles, b_scales, c_tiles, a_scales.shape[1], num_warps=8
    )
    return c


@triton.jit
def _attend(scores, values, out, top, total, size: tl.constexpr):
    scale: tl.constexpr = 1.4426950409 * size**-0.5
    new_top = tl.maximum(top, tl.max(scores, 1) * scale)
    weights, decay = tl.exp2(scores * scale - new_top[:, None]), tl.exp2(top - new_top)
    out = tl.dot(weights.to(tl.float16), values, out * decay[:, None])
    return out, new_top, total * decay + tl.sum(weights, 1)


@triton.jit
def _attention(q, k, v, o, length, size: tl.constexpr, causal: tl.constexpr):
    first, head = (tl.num_programs(0) - 1 - tl.program_id(0)) * 128, tl.program_id(1) * length
    queries = q.load([head + first, 0])
    out, total = tl.zeros((128, size), tl.float32), tl.zeros((128,), tl.float32)
    top = total - float("inf")
    for key in range(0, first if causal else length, 128):
        scores = tl.dot(queries, k.load([head + key, 0]).T)
        out, top, total = _attend(scores, v.load([head + key, 0]), out, top, total, size)
    if causal:
        visible = tl.arange(0, 128)[:, None] >= tl.arange(0, 128)
        scores = tl.where(visible, tl.dot(queries, k.load([head + first, 0]).T), float("-inf"))
        out, top, total = _attend(scores, v.load([head + first, 0]), out, top, total, size)
    o.store([head + first, 0], (out / total[:, None]).to(tl.float16))


def attention(q: Any, k: Any, v: Any, o: Any, causal: bool) -> Any:
    """For lengths that are multiples of 128."""
    heads, length, size = q.shape
    tiles = (TensorDescriptor.from_tensor(x.flatten(0, 1), [128, size]) for x in (q, k, v, o))
    _attention[(length // 128, heads)](*tiles, length, size, causal, num_warps=8, num_stages=2)
    return o


@triton.jit
def _paged_attention(
    q, k, v, table, lengths, o, pages, group, page: tl.constexpr, size: tl.constexpr
):
    sequence, head, heads = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
    rows, slots, columns = tl.arange(0, 16)[:, None], tl.arange(0, page), tl.arange(0, size)
    own = ((sequence * heads + head) * group + rows) * size + columns
    queries, length = tl.load(q + own, rows < group, 0), tl.load(lengths + sequence)
    out, total = tl.zeros((16, size), tl.float32), tl.zeros((16,), tl.float32)
    top = total - float("inf")
    for n in range(tl.cdiv(length, page)):
        first = (tl.load(table + sequence * pages + n) * heads + head) * page
        at, used = (first + slots[:, None]) * size + columns, n * page + slots < length
        scores = tl.dot(queries, tl.load(k + at, used[:, None], 0).T)
        scores, values = tl.where(used, scores, float("-inf")), tl.load(v + at, used[:, None], 0)
        out, top, total = _attend(scores, values, out, top, total, size)
    tl.store(o + own, out / total[:, None], rows < group)


def paged_attention(q: Any, k: Any, v: Any, table: Any, lengths: Any, o: Any) -> Any:
    batch, heads, group, size = q.shape
    shapes = (table.shape[1], group, k.shape[2], size)
    _paged_attention[(batch, heads)](q, k, v, table, lengths, o, *shapes)
    return o
