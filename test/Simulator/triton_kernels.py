"""Kernels whose PTX Triton generates, so that it owes nothing to Croq's reading of the ISA."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.language.extra import libdevice


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    i = tl.program_id(0) * n + column
    row = tl.load(x + i, column < n, -float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + i, weights / tl.sum(weights), column < n)


@triton.jit
def tma_gemm(a, b, c, K, TRANS_A: tl.constexpr, TRANS_B: tl.constexpr):
    M: tl.constexpr = c.block_shape[0]
    N: tl.constexpr = c.block_shape[1]
    m, n = tl.program_id(0) * M, tl.program_id(1) * N
    sums = tl.zeros((M, N), tl.float32)
    for k in range(0, K, a.block_shape[0 if TRANS_A else 1]):
        left = a.load([k, m]).T if TRANS_A else a.load([m, k])
        right = b.load([n, k]).T if TRANS_B else b.load([k, n])
        sums = tl.dot(left, right, sums)
    c.store([m, n], sums.to(c.dtype))


@triton.jit
def gemm(a, b, c, K, M: tl.constexpr, N: tl.constexpr, STEP: tl.constexpr):
    """One tile of a @ b.T."""
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, STEP)
    sums = tl.zeros((M, N), c.dtype.element_ty)
    for start in range(0, K, STEP):
        left = tl.load(a + m[:, None] * K + start + k[None, :], start + k[None, :] < K, 0.0)
        right = tl.load(b + n[None, :] * K + start + k[:, None], start + k[:, None] < K, 0.0)
        sums = tl.dot(left, right, sums, out_dtype=c.dtype.element_ty)
    tl.store(c + m[:, None] * N + n[None, :], sums)


@triton.jit
def chained_gemm(a, b, c, out, N: tl.constexpr):
    """The second product takes its left operand from registers."""
    i = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    first = tl.dot(tl.load(a + i), tl.load(b + i)).to(a.dtype.element_ty)
    tl.store(out + i, tl.dot(first, tl.load(c + i)))


@gluon.jit
def staged_gemm(a, b, c, N: gl.constexpr, SWIZZLE: gl.constexpr, TRANSPOSED: gl.constexpr):
    """Ordinary stores lay out the operands, so descriptors are tested without TMA."""
    spread: gl.constexpr = gl.BlockedLayout([1, 8], [8, 4], [4, 1], [1, 0])
    shared: gl.constexpr = gl.NVMMASharedLayout(SWIZZLE, 16, transposed=TRANSPOSED)
    fragments: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, N, 16])
    rows = gl.arange(0, N, gl.SliceLayout(1, spread))
    i = rows[:, None] * N + gl.arange(0, N, gl.SliceLayout(0, spread))[None, :]
    left = gl.allocate_shared_memory(gl.float16, [N, N], shared, gl.load(a + i))
    right = gl.allocate_shared_memory(gl.float16, [N, N], shared, gl.load(b + i))
    hopper.fence_async_shared()
    sums = hopper.warpgroup_mma(left, right, gl.zeros([N, N], gl.float32, fragments))
    gl.store(c + i, gl.convert_layout(sums, spread))


@triton.jit
def tma_box(source, target, dense, OP: tl.constexpr):
    """Moves a box of a 3-D tensor to `dense`, and into `target` at another place."""
    box = source.load([1, -2, 8])
    tl.store(dense + tl.arange(0, box.numel), box.reshape(box.numel))
    if OP == "store":
        target.store([2, 3, 16], box)
    elif OP == "add":
        target.atomic_add([2, 3, 16], box)
    else:
        target.atomic_max([2, 3, 16], box)


@triton.jit
def library_function(x, out, NAME: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, getattr(libdevice, NAME)(tl.load(x + i)))


@triton.jit
def sort_and_scan(x, ordered, sums, counts, N: tl.constexpr):
    i = tl.arange(0, N)
    values = tl.load(x + i)
    tl.store(ordered + i, tl.sort(values))
    tl.store(sums + i, tl.cumsum(values))
    tl.atomic_add(counts + values % 7, 1)
