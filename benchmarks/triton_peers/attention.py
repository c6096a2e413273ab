# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""Flash attention, and decoding over a paged cache."""

import functools
from typing import Any

import triton
import triton.language as tl

from triton_peers import hopper


@triton.jit
def _attend(scores, values, out, top, total, size: tl.constexpr):
    scale: tl.constexpr = 1.4426950409 * size**-0.5
    new_top = tl.maximum(top, tl.max(scores, 1) * scale)
    weights, decay = tl.exp2(scores * scale - new_top[:, None]), tl.exp2(top - new_top)
    out = tl.dot(weights.to(tl.float16), values, out * decay[:, None])
    return out, new_top, total * decay + tl.sum(weights, 1)


@triton.jit
def _load(x, head, row):
    return x.load([head, row, 0]).reshape(x.block_shape[1], x.block_shape[2])


@triton.jit
def _attention(q, k, v, o, length, is_causal: tl.constexpr):
    tile_m: tl.constexpr = q.block_shape[1]
    tile_n: tl.constexpr = k.block_shape[1]
    size: tl.constexpr = q.block_shape[2]
    first, head = (tl.num_programs(0) - 1 - tl.program_id(0)) * tile_m, tl.program_id(1)
    queries = _load(q, head, first)
    out, total = tl.zeros((tile_m, size), tl.float32), tl.zeros((tile_m,), tl.float32)
    top = total - float("inf")
    unmasked = (first if is_causal else length) // tile_n * tile_n
    for key in range(0, unmasked, tile_n):
        scores = tl.dot(queries, _load(k, head, key).T)
        out, top, total = _attend(scores, _load(v, head, key), out, top, total, size)
    for key in tl.range(unmasked, first + tile_m if is_causal else length, tile_n, num_stages=1):
        last = first + tl.arange(0, tile_m)[:, None] if is_causal else length - 1
        scores = tl.dot(queries, _load(k, head, key).T)
        scores = tl.where(key + tl.arange(0, tile_n)[None, :] <= last, scores, float("-inf"))
        out, top, total = _attend(scores, _load(v, head, key), out, top, total, size)
    o.store([head, first, 0], (out / total[:, None]).to(tl.float16).reshape(1, tile_m, size))


def _flash(
    is_causal: bool, q: Any, k: Any, v: Any, o: Any, tile_m: int, tile_n: int, **options: int
) -> Any:
    heads, length, size = q.shape
    rows = [(q, tile_m), (k, tile_n), (v, tile_n), (o, tile_m)]
    tiles = (hopper.tiles(x, 1, count, size) for x, count in rows)
    _attention[(triton.cdiv(length, tile_m), heads)](*tiles, length, is_causal, **options)
    return o


full, causal = functools.partial(_flash, False), functools.partial(_flash, True)


@triton.jit
def _decode_piece(
    q, k, v, table, lengths, results, weights, pages, step, group,
    page: tl.constexpr, size: tl.constexpr,
):  # fmt: skip
    head, piece, sequence = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    rows, slots, columns = tl.arange(0, 16), tl.arange(0, page), tl.arange(0, size)
    own, is_real = (sequence * tl.num_programs(0) + head) * group + rows, rows < group
    queries = tl.load(q + own[:, None] * size + columns, is_real[:, None], 0)
    length = tl.load(lengths + sequence)
    out, total = tl.zeros((16, size), tl.float32), tl.zeros((16,), tl.float32)
    top = total - float("inf")
    for n in range(piece * step, tl.minimum((piece + 1) * step, tl.cdiv(length, page))):
        first = (tl.load(table + sequence * pages + n) * tl.num_programs(0) + head) * page
        at, used = (first + slots[:, None]) * size + columns, n * page + slots < length
        scores = tl.dot(queries, tl.load(k + at, used[:, None], 0).T)
        scores, values = tl.where(used, scores, float("-inf")), tl.load(v + at, used[:, None], 0)
        out, top, total = _attend(scores, values, out, top, total, size)
    own = own * tl.num_programs(1) + piece
    out /= tl.where(total > 0, total, 1)[:, None]
    tl.store(results + own[:, None] * size + columns, out, is_real[:, None])
    tl.store(weights + own, top + tl.log2(total), is_real)


@triton.jit
def _merge_pieces(results, weights, o, pieces, width: tl.constexpr, size: tl.constexpr):
    numbers, columns = tl.arange(0, width), tl.program_id(1) * 32 + tl.arange(0, 32)
    own, is_real = tl.program_id(0) * pieces + numbers, numbers < pieces
    logs = tl.load(weights + own, is_real, float("-inf"))
    shares = tl.exp2(logs - tl.max(logs))
    values = tl.load(results + own[:, None] * size + columns, is_real[:, None], 0)
    merged = tl.sum(values * shares[:, None], 0) / tl.sum(shares)
    tl.store(o + tl.program_id(0) * size + columns, merged)


def paged(
    q: Any, k: Any, v: Any, table: Any, lengths: Any, o: Any, programs: int, **options: int
) -> Any:
    """Cuts the sequences into pieces, for about this many programs."""
    (batch, heads, group, size), pages = q.shape, table.shape[1]
    step = triton.cdiv(batch * heads * pages, programs)
    rows, pieces = batch * heads * group, triton.cdiv(pages, step)
    parts = hopper.scratch(q, rows, pieces, size), hopper.scratch(q, rows, pieces)
    _decode_piece[(heads, pieces, batch)](
        q, k, v, table, lengths, *parts, pages, step, group, k.shape[2], size, **options
    )
    _merge_pieces[(rows, size // 32)](*parts, o, pieces, triton.next_power_of_2(pieces), size)
    return o
