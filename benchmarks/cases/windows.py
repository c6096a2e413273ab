"""Kernels over windows, as `eachtile` cuts them."""

import functools
from typing import Any

import numpy as np

import references
from cases import peers
from cases.base import COPY, Case, Kernel, Size, Target, crossed, listed, module

FIVE_POINTS = ((0, 1, 0), (1, 1, 1), (0, 1, 0))
SOBEL_FILTERS = (((-1, 0, 1), (-2, 0, 2), (-1, 0, 1)), ((-1, -2, -1), (0, 0, 0), (1, 2, 1)))
CENTRE = ((0, 0, 0), (0, 1, 0), (0, 0, 0))
LAPLACIAN = (CENTRE, ((0, 1, 0), (1, -6, 1), (0, 1, 0)), CENTRE)


def window_case(name: str, *sizes: Size, **fields: Any) -> Case:
    targets = [Target(sizes, [COPY], 0.9), Target(sizes, ["PyTorch"], 2)]
    return Case(name=name, function=name, unit="TB/s", targets=targets, tolerance=1e-4, **fields)


@functools.cache
def filters(weights: Any, device: Any) -> Any:
    """Uploaded by the first call, which is not timed."""
    return module("torch").tensor(weights, device=device).float().unsqueeze(1)


def shifted_sum(torch: Any, src: Any, dst: Any) -> Any:
    p = torch.nn.functional.pad(src, (1, 1, 1, 1))
    return p[:-2, 1:-1] + p[1:-1, :-2] + src + p[1:-1, 2:] + p[2:, 1:-1]


STENCIL = window_case(
    "stencil",
    (16384, 16384),
    kernels=[
        Kernel(
            "stencil_tiled.co",
            listed(
                "ROWS COLUMNS STEPS STAGES",
                (16, 128, 16, 3),
                (32, 128, 2, 2),
                (32, 128, 8, 2),
                (32, 128, 16, 3),
                (8, 128, 8, 4),
                (16, 128, 2, 2),
            ),
        ),
        Kernel("stencil.co"),
    ],
    arguments=lambda h, w: [(h, w)] * 2,
    reference=lambda src: references.correlate(src, FIVE_POINTS),
    peers=[
        peers.eager(
            lambda torch, src, dst: torch.conv2d(
                src[None], filters((FIVE_POINTS,), src.device), padding=1
            )
        ),
        peers.compiled(shifted_sum),
    ],
    work=lambda h, w: 8 * h * w,
    other_sizes=[(1080, 1920), (64, 1 << 20), (4093, 8191)],
    tiny_sizes=[(128, 512), (70, 300), (1, 1), (33, 131)],
)


def torch_sobel(torch: Any, src: Any, dst: Any) -> Any:
    padded = torch.nn.functional.pad(src[None], (1, 1, 1, 1), "replicate")
    across, down = torch.conv2d(padded, filters(SOBEL_FILTERS, src.device))
    return torch.hypot(across, down, out=dst)


SOBEL = window_case(
    "sobel",
    (16384, 16384),
    kernels=[
        Kernel(
            "sobel.co",
            listed("ROWS STEPS STAGES", (16, 32, 2), (16, 16, 3), (8, 16, 3), (16, 2, 2)),
        )
    ],
    arguments=STENCIL.arguments,
    reference=lambda src: (
        sum(references.correlate(src, weights, "edge") ** 2 for weights in SOBEL_FILTERS) ** 0.5
    ),
    peers=[peers.eager(torch_sobel)],
    work=STENCIL.work,
    other_sizes=[(1080, 1920), (4093, 8191)],
    tiny_sizes=[(128, 1024), (35, 1100), (1, 1), (33, 131)],
)

STENCIL_3D = window_case(
    "stencil3d",
    (512, 512, 512),
    kernels=[
        Kernel(
            "stencil3d.co",
            listed("ROWS COLUMNS STEPS STAGES", (4, 128, 32, 3), (2, 128, 8, 2), (8, 128, 16, 2)),
        )
    ],
    arguments=lambda d, h, w: [(d, h, w)] * 2,
    reference=lambda src: references.correlate(src, LAPLACIAN),
    peers=[
        peers.eager(
            lambda torch, src, dst: torch.conv3d(
                src[None], filters((LAPLACIAN,), src.device), padding=1
            )
        )
    ],
    work=lambda d, h, w: 8 * d * h * w,
    other_sizes=[(128, 128, 128), (250, 301, 404)],
    tiny_sizes=[(32, 16, 256), (19, 11, 72), (1, 1, 1), (9, 9, 67)],
)

DILATED_CONV = window_case(
    "dilated_conv",
    (512, 512, 512),
    kernels=[Kernel("dilated_conv.co", crossed(STAGES=[3]))],
    arguments=lambda c, h, w: [(c, h, w), (c, 3, 3), (c, h, w)],
    reference=references.dilated_conv,
    peers=[
        peers.eager(
            lambda torch, src, weights, dst: torch.conv2d(
                src, weights[:, None], padding=4, dilation=4, groups=len(src)
            )
        )
    ],
    work=STENCIL_3D.work,
    other_sizes=[(1024, 128, 128), (96, 250, 500)],
    tiny_sizes=[(1, 128, 384), (2, 70, 140), (1, 1, 1), (2, 33, 131)],
)


def torch_max_pool(torch: Any, src: Any, dst: Any) -> Any:
    return torch.nn.functional.max_pool2d(src.permute(0, 3, 1, 2), 3, 2, 1).permute(0, 2, 3, 1)


MAX_POOL = window_case(
    "max_pool",
    (256, 112, 112, 64),
    (16, 256, 256, 128),
    kernels=[
        Kernel("max_pool.co", listed("ROWS CHANNELS STAGES", (2, 64, 2), (2, 32, 3), (8, 32, 2))),
        Kernel(
            "max_pool_direct.co",
            listed("ROWS COLUMNS CHANNELS THREADS", (4, 8, 64, 256), (4, 4, 128, 256)),
        ),
    ],
    arguments=lambda n, h, w, c: [(n, h, w, c), (n, (h + 1) // 2, (w + 1) // 2, c)],
    reference=references.max_pool,
    peers=peers.eager_and_compiled(torch_max_pool),
    work=lambda n, h, w, c: 4 * n * c * (h * w + ((h + 1) // 2) * ((w + 1) // 2)),
    other_sizes=[(1, 112, 112, 64), (31, 147, 147, 40)],
    tiny_sizes=[(1, 16, 64, 128), (2, 11, 38, 40), (1, 1, 1, 1), (1, 9, 17, 33)],
)


def torch_stft_frames(torch: Any, signal: Any, taper: Any, frames: Any) -> Any:
    padded = torch.nn.functional.pad(signal[None], (256, 256), "reflect")[0]
    return padded.unfold(0, 512, 160) * taper


STFT_FRAMES = window_case(
    "stft_frames",
    (1 << 26,),
    kernels=[
        Kernel("stft_frames.co", listed("FRAMES THREADS", (4, 128), (8, 128), (8, 256), (32, 512)))
    ],
    arguments=lambda n: [(n,), np.hanning(512), (n // 160 + 1, 512)],
    reference=references.stft_frames,
    peers=peers.eager_and_compiled(torch_stft_frames),
    work=lambda n: 4 * (n + (n // 160 + 1) * 512),
    other_sizes=[(480_000,), (10_000_001,)],
    tiny_sizes=[(160 * 127,), (6000,), (1,), (257,)],
)

OVERLAP_ADD = window_case(
    "overlap_add",
    (1 << 19,),
    kernels=[
        Kernel("overlap_gather.co", listed("HOPS THREADS", (4, 128), (8, 256), (16, 256))),
        Kernel("overlap_add.co"),
    ],
    arguments=lambda f: [(f, 512), (128 * (f + 3),)],
    reference=references.overlap_add,
    peers=[
        peers.eager(
            lambda torch, frames, signal: torch.nn.functional.fold(
                frames.T, (1, len(signal)), (1, 512), stride=(1, 128)
            )
        )
    ],
    work=lambda f: 4 * (512 * f + 128 * (f + 3)),
    other_sizes=[(3000,), (100_003,)],
    tiny_sizes=[(61,), (21,), (1,), (16,)],
)

CASES = [STENCIL, SOBEL, STENCIL_3D, DILATED_CONV, MAX_POOL, STFT_FRAMES, OVERLAP_ADD]
