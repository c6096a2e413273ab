"""Kernels that only stream through memory. A size is rows and columns, unless it says otherwise."""

from dataclasses import replace
from typing import Any

import numpy as np

import references
from cases import peers
from cases.base import COPY, Case, Kernel, Peer, Size, Target, crossed, listed, module

MATRICES: list[Size] = [(16384, 16384), (131072, 1024)]
OTHER_MATRICES: list[Size] = [(1024, 1024), (1 << 20, 64), (64, 1 << 20), (4093, 8191)]
WARPS = crossed(num_warps=[2, 4, 8, 16])


def near_copy(*sizes: Size) -> list[Target]:
    return [Target(sizes, [COPY], 0.95)]


COPY_ARRAY = Case(
    name="copy",
    function="copy_array",
    kernels=[
        Kernel(
            "copy.co",
            listed("TILE THREADS", (512, 128), (1024, 128), (1024, 256), (4096, 256), (8192, 512)),
        )
    ],
    arguments=lambda n: [(n,), (n,)],
    reference=lambda src: src,
    tolerance=0,
    peers=[
        peers.eager(lambda torch, src, dst: dst.copy_(src)),
        peers.triton("memory.copy", crossed(tile=[1024, 4096], num_warps=[4, 8])),
    ],
    work=lambda n: 8 * n,
    unit="TB/s",
    targets=near_copy((1 << 28,)),
    other_sizes=[(1 << 20,), (30_000_001,)],
    tiny_sizes=[(16384,), (9001,)],
)


def find_triton_launch(src: Any, dst: Any) -> list[Any]:
    kernel = module("triton_peers.memory").copy_tiles
    return [kernel[(-(-len(src) // 1024),)], src, dst, len(src)]


def triton_launch(launch: Any, src: Any, dst: Any, n: int) -> Any:
    launch(src, dst, n, 1024)
    return dst


LAUNCH = replace(
    COPY_ARRAY,
    name="launch",
    kernels=[Kernel("copy.co")],
    peers=[
        COPY_ARRAY.peers[0],
        Peer("Triton", triton_launch, prepare=find_triton_launch, needs_gpu=True),
    ],
    unit="",
    targets=[Target([(1024,)], ["Triton"], 4)],
    other_sizes=[],
    times_host=True,
)

ADD = Case(
    name="add",
    function="add",
    kernels=[Kernel("add.co")],
    arguments=lambda m, n: [(m, n)] * 3,
    reference=lambda a, b: a + b,
    tolerance=1e-7,
    peers=[peers.eager(lambda torch, a, b, c: torch.add(a, b, out=c))],
    work=lambda m, n: 12 * m * n,
    unit="TB/s",
    targets=[],
    other_sizes=[(8192, 8192), (4093, 8191)],
    tiny_sizes=[(4, 2048), (5, 1031)],
)

PAD = replace(
    ADD,
    name="pad",
    function="pad",
    kernels=[Kernel("pad.co")],
    arguments=lambda m, n: [(m, n), (m + 8, n + 8)],
    reference=lambda src: references.pad(src, [(4, 4)] * 2),
    tolerance=0,
    peers=[peers.eager(lambda torch, src, dst: torch.nn.functional.pad(src, (4,) * 4))],
    work=lambda m, n: 4 * (m * n + (m + 8) * (n + 8)),
    tiny_sizes=[(120, 2040), (19, 260)],
)

TRANSPOSE = Case(
    name="transpose",
    function="transpose",
    kernels=[
        Kernel(
            "transpose.co",
            listed(
                "ROWS COLUMNS THREADS",
                (32, 32, 64),
                (32, 64, 128),
                (64, 32, 128),
                (64, 64, 512),
                (64, 128, 512),
                (128, 64, 512),
            ),
        )
    ],
    arguments=lambda m, n: [(m, n), (n, m)],
    reference=lambda src: src.T,
    tolerance=0,
    peers=[
        *peers.eager_and_compiled(lambda torch, src, dst: src.T.contiguous()),
        peers.triton("memory.transpose", crossed(tile=[32, 64], num_warps=[4, 8])),
    ],
    work=lambda m, n: 8 * m * n,
    unit="TB/s",
    targets=near_copy(*MATRICES),
    other_sizes=OTHER_MATRICES,
    tiny_sizes=[(128, 256), (67, 132)],
)

SOFTMAX = Case(
    name="softmax",
    function="softmax",
    kernels=[
        Kernel(
            "softmax_rows.co",
            listed(
                "WIDTH ROWS THREADS",
                (128, 16, 128),
                (1024, 1, 64),
                (1024, 1, 128),
                (1024, 2, 128),
                (4096, 1, 128),
                (4096, 1, 512),
                (8192, 1, 256),
                (8192, 1, 512),
                (16384, 1, 512),
                (16384, 1, 1024),
                (32768, 1, 1024),
            ),
        ),
        Kernel("softmax_long.co", crossed(TILE=[8192], THREADS=[256, 512])),
        Kernel("softmax.co"),
    ],
    arguments=lambda rows, columns: [(rows, columns)] * 2,
    reference=references.softmax,
    tolerance=1e-4,
    peers=[
        *peers.eager_and_compiled(lambda torch, x, y: x.softmax(1)),
        peers.triton("memory.softmax", WARPS),
    ],
    work=TRANSPOSE.work,
    unit="TB/s",
    targets=near_copy((131072, 1024), (32768, 4096), (8192, 16384)),
    other_sizes=[(512, 1024), (1 << 20, 64), (256, 128256), (4093, 5001)],
    tiny_sizes=[(2, 4096), (2, 1024), (16, 128), (1, 16384), (19, 100)],
)

RMSNORM = Case(
    name="rmsnorm",
    function="rmsnorm",
    kernels=[
        Kernel(
            "rmsnorm_rows.co",
            listed(
                "WIDTH ROWS THREADS",
                (128, 32, 128),
                (1024, 2, 128),
                (1024, 4, 128),
                (4096, 1, 256),
                (4096, 2, 512),
                (8192, 1, 256),
                (8192, 1, 512),
                (16384, 1, 512),
                (16384, 1, 1024),
            ),
        ),
        Kernel("rmsnorm.co", listed("TILE THREADS", (8192, 512))),
    ],
    arguments=lambda rows, columns: [(rows, columns), (columns,), 1e-5, (rows, columns)],
    reference=references.rmsnorm,
    tolerance=2e-3,
    peers=[
        *peers.eager_and_compiled(
            lambda torch, x, w, epsilon, y: torch.nn.functional.rms_norm(x, w.shape, w, epsilon)
        ),
        peers.triton("memory.rmsnorm", WARPS),
    ],
    work=lambda rows, columns: 4 * rows * columns,
    unit="TB/s",
    targets=near_copy((262144, 1024), (65536, 4096), (16384, 16384)),
    other_sizes=[(64, 4096), (1 << 20, 128), (512, 65536), (4093, 5000)],
    tiny_sizes=[(2, 4096), (4, 1024), (32, 128), (1, 16384), (35, 104)],
)

LAYERNORM = replace(
    RMSNORM,
    name="layernorm",
    function="layernorm",
    kernels=[Kernel("layernorm.co", listed("TILE THREADS", (1024, 64), (4096, 256)))],
    arguments=lambda rows, n: [(rows, n), (n,), (n,), 1e-5, (rows, n)],
    reference=references.layernorm,
    peers=[
        *peers.eager_and_compiled(
            lambda torch, x, w, b, epsilon, y: torch.layer_norm(x, w.shape, w, b, epsilon)
        ),
        peers.triton("memory.layernorm", WARPS),
    ],
    targets=[],
    other_sizes=[(65536, 4096), (4093, 5000)],
    tiny_sizes=[(2, 8192), (3, 104)],
)

ROW_SUM = Case(
    name="row_sum",
    function="row_sum",
    kernels=[
        Kernel(
            "row_sum.co",
            listed(
                "ROWS TILE THREADS",
                (32, 64, 128),
                (8, 512, 128),
                (4, 1024, 256),
                (1, 1024, 64),
                (1, 2048, 128),
                (1, 16384, 1024),
            ),
        )
    ],
    arguments=lambda rows, columns: [(rows, columns), (rows,)],
    reference=lambda x: x.sum(1),
    tolerance=1e-4,
    peers=[
        *peers.eager_and_compiled(lambda torch, x, sums: x.sum(1)),
        peers.triton("memory.row_sum", listed("rows columns", (1, 4096), (4, 1024), (32, 64))),
    ],
    work=lambda rows, columns: 4 * rows * (columns + 1),
    unit="TB/s",
    targets=near_copy(*MATRICES),
    other_sizes=OTHER_MATRICES,
    tiny_sizes=[(32, 16384), (35, 1100)],
)

COLUMN_SUM = replace(
    ROW_SUM,
    name="column_sum",
    function="column_sum",
    kernels=[
        Kernel(
            "column_sum.co",
            listed(
                "ROWS TILE THREADS BLOCKS",
                (32, 128, 256, 512),
                (32, 128, 256, 4096),
                (64, 64, 256, 1024),
                (16, 256, 256, 1024),
                (8, 512, 256, 1024),
                (4, 1024, 256, 512),
            ),
        )
    ],
    arguments=lambda rows, columns: [(rows, columns), (columns,)],
    reference=lambda x: x.sum(0),
    peers=peers.eager_and_compiled(lambda torch, x, sums: x.sum(0)),
    work=lambda rows, columns: 4 * (rows + 1) * columns,
    tiny_sizes=[(128, 1024), (70, 132)],
)


def topk_arguments(rows: int, columns: int) -> list[Any]:
    # With no ties, every contender must find the same columns.
    ranks = np.tile(np.arange(columns, dtype=np.int16), (rows, 1))
    return [np.random.default_rng(0).permuted(ranks, axis=1), (rows, 8), (rows, 8)]


TOPK = replace(
    ADD,
    name="topk",
    function="topk",
    kernels=[Kernel("topk.co")],
    arguments=topk_arguments,
    reference=lambda x: references.topk(x, 8),
    tolerance=0,
    peers=[peers.eager(lambda torch, x, values, columns: x.topk(values.shape[1]))],
    work=lambda rows, columns: 4 * rows * (columns + 16),
    other_sizes=[(16384, 1024), (30000, 1000)],
    tiny_sizes=[(4, 1024), (5, 100)],
)

CASES = [COPY_ARRAY, TRANSPOSE, SOFTMAX, RMSNORM, ROW_SUM, COLUMN_SUM, LAUNCH]
CASES += [LAYERNORM, ADD, PAD, TOPK]
