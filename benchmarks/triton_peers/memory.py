# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""Kernels that stream through dense arrays of fewer than 2^31 elements."""

from typing import Any

import triton
import triton.language as tl

from cases.base import UnsupportedError

MAX_ELEMENTS_PER_THREAD = 64


@triton.jit
def copy_tiles(src, dst, n, tile: tl.constexpr):
    at = tl.program_id(0) * tile + tl.arange(0, tile)
    tl.store(dst + at, tl.load(src + at, at < n), at < n)


def copy(src: Any, dst: Any, tile: int, **options: int) -> Any:
    n = src.shape[0]
    copy_tiles[((n + tile - 1) // tile,)](src, dst, n, tile, **options)
    return dst


@triton.jit
def _transpose(src, dst, m, n, tile: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    inside = (rows < m) & (columns < n)
    tl.store(dst + columns * m + rows, tl.load(src + rows * n + columns, inside), inside)


def transpose(src: Any, dst: Any, tile: int, **options: int) -> Any:
    m, n = src.shape
    _transpose[(triton.cdiv(m, tile), triton.cdiv(n, tile))](src, dst, m, n, tile, **options)
    return dst


def _launch_rows(kernel: Any, x: Any, *arguments: Any, num_warps: int) -> None:
    """For a kernel that holds a whole row in registers."""
    rows, n = x.shape
    width = triton.next_power_of_2(n)
    if width > 32 * num_warps * MAX_ELEMENTS_PER_THREAD:
        raise UnsupportedError("the row does not fit in registers")
    kernel[(rows,)](x, *arguments, n, width, num_warps=num_warps)


@triton.jit
def _softmax(x, y, n, width: tl.constexpr):
    columns = tl.arange(0, width)
    at = tl.program_id(0) * n + columns
    values = tl.load(x + at, columns < n, float("-inf"))
    weights = tl.exp(values - tl.max(values))
    tl.store(y + at, weights / tl.sum(weights), columns < n)


def softmax(x: Any, y: Any, num_warps: int) -> Any:
    _launch_rows(_softmax, x, y, num_warps=num_warps)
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


def layernorm(x: Any, weight: Any, bias: Any, epsilon: float, y: Any, num_warps: int) -> Any:
    _launch_rows(_norm, x, weight, bias, epsilon, y, num_warps=num_warps)
    return y


def rmsnorm(x: Any, weight: Any, epsilon: float, y: Any, num_warps: int) -> Any:
    return layernorm(x, weight, None, epsilon, y, num_warps)


@triton.jit
def _row_sum(x, sums, m, n, rows: tl.constexpr, columns: tl.constexpr):
    own = tl.program_id(0) * rows + tl.arange(0, rows)
    total = tl.zeros((rows, columns), tl.float32)
    for first in range(0, n, columns):
        at = first + tl.arange(0, columns)[None, :]
        total += tl.load(x + own[:, None] * n + at, (own[:, None] < m) & (at < n), 0)
    tl.store(sums + own, tl.sum(total, 1), own < m)


def row_sum(x: Any, sums: Any, rows: int, columns: int) -> Any:
    m, n = x.shape
    _row_sum[(triton.cdiv(m, rows),)](x, sums, m, n, rows, columns, num_warps=8)
    return sums
