"""The kernels that kernels.py measures: one entry for each."""

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import references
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


def torch_function(name: str) -> Any:
    return getattr(module("torch.nn.functional"), name)


GEMM_PLAIN = replace(GEMM, name="gemm_plain", source="gemm_plain.co")
GEMM_PLAIN_SM80 = replace(
    GEMM_PLAIN, name="gemm_plain_sm80", arch="sm_80", peers={"cuBLAS": GEMM.peers["cuBLAS"]}
)

GEMM_FUSED = Case(
    name="gemm_fused",
    source="gemm_fused.co",
    function="gemm_fused",
    sizes=[(1000, 3000, 776), (4000, 4104, 4104)],
    tiny_size=(130, 136, 72),
    arguments=lambda m, n, k: [(m, k), (n, k), (n,), (m, n), (m, n)],
    reference=lambda a, b, bias, residual: references.gelu(a @ b.T + bias) + residual,
    peers={
        "cuBLASLt + add": lambda a, b, bias, residual, c: (
            module("torch")._addmm_activation(bias, a, b.T, use_gelu=True).add_(residual)
        ),
    },
    work=GEMM.work,
    unit="TFLOP/s",
)

GEMM_FP8 = Case(
    name="gemm_fp8",
    source="gemm_fp8.co",
    function="gemm_fp8",
    sizes=[(n, n, n) for n in (2048, 4096, 8192)],
    tiny_size=(128, 128, 256),
    arguments=lambda m, n, k: [(m, k), (m, k // 128), (n, k), (n // 128, k // 128), (m, n)],
    reference=references.block_scaled_gemm,
    peers={"Triton": lambda *arguments: module("triton_peers").gemm_fp8(*arguments)},
    work=GEMM.work,
    unit="TFLOP/s",
    tolerance=5e-3,
)

SOFTMAX = Case(
    name="softmax",
    source="softmax.co",
    function="softmax",
    sizes=[(4096, 1024), (32768, 1000)],
    tiny_size=(3, 100),
    arguments=lambda rows, columns: [(rows, columns)] * 2,
    reference=references.softmax,
    peers={
        "PyTorch": lambda x, y: x.softmax(1),
        "Triton": lambda x, y: module("triton_peers").softmax(x, y),
    },
    work=lambda rows, columns: 8 * rows * columns,
    unit="TB/s",
    arch="sm_80",
)

RMSNORM = Case(
    name="rmsnorm",
    source="rmsnorm.co",
    function="rmsnorm",
    sizes=[(16384, 1024), (8192, 4096), (4096, 5000), (2048, 16384)],
    tiny_size=(3, 100),
    arguments=lambda rows, columns: [(rows, columns), (columns,), 1e-5, (rows, columns)],
    reference=references.rmsnorm,
    peers={
        "PyTorch": lambda x, w, epsilon, y: torch_function("rms_norm")(x, w.shape, w, epsilon),
        "Triton": lambda x, w, epsilon, y: module("triton_peers").norm(x, w, None, epsilon, y),
    },
    work=lambda rows, columns: 4 * rows * columns,
    unit="TB/s",
    arch="sm_80",
)

LAYERNORM = Case(
    name="layernorm",
    source="layernorm.co",
    function="layernorm",
    sizes=RMSNORM.sizes,
    tiny_size=RMSNORM.tiny_size,
    arguments=lambda rows, n: [(rows, n), (n,), (n,), 1e-5, (rows, n)],
    reference=references.layernorm,
    peers={
        "PyTorch": lambda x, w, *rest: torch_function("layer_norm")(x, w.shape, w, *rest[:2]),
        "Triton": lambda *arguments: module("triton_peers").norm(*arguments),
    },
    work=RMSNORM.work,
    unit="TB/s",
    arch="sm_80",
)

TOPK = Case(
    name="topk",
    source="topk.co",
    function="topk",
    sizes=[(16384, 1024), (65536, 1000)],
    tiny_size=(5, 100),
    # With no ties, every contender must find the same columns.
    arguments=lambda rows, columns: [
        np.random.default_rng(0).permuted(np.tile(np.arange(columns), (rows, 1)), axis=1),
        (rows, 8),
        (rows, 8),
    ],
    reference=lambda x: references.topk(x, 8),
    peers={"PyTorch": lambda x, values, columns: x.topk(values.shape[1])},
    work=lambda rows, columns: 4 * rows * columns,
    unit="TB/s",
    arch="sm_80",
)


def _attention_case(source: str, head: int, causal: bool) -> Case:
    def sdpa(q: Any, k: Any, v: Any, o: Any) -> Any:
        function = torch_function("scaled_dot_product_attention")
        return function(q[None], k[None], v[None], is_causal=causal)

    return Case(
        name=f"{source.replace('_attention', '')}_{head}{'_causal' * causal}",
        source=f"{source}.co",
        function="attention",
        sizes=[(128, 1024), (32, 4096)],
        tiny_size=(2, 100),
        arguments=lambda heads, length: [(heads, length, head)] * 4,
        reference=lambda q, k, v: references.attention(q, k, v, causal),
        peers={
            "SDPA": sdpa,
            "Triton": lambda q, k, v, o: module("triton_peers").attention(q, k, v, o, causal),
        },
        work=lambda heads, length: (2 if causal else 4) * heads * length**2 * head,
        unit="TFLOP/s",
        defines={"HEAD": head, "CAUSAL": int(causal)},
    )


ATTENTION = [
    _attention_case(source, head, causal)
    for source in ("flash_attention", "flash_attention_hopper")
    for head in (64, 128)
    for causal in (False, True)
]


def _paged_arguments(batch: int, length: int) -> list[Any]:
    pages = batch * length // 64
    table = np.random.default_rng(0).permutation(pages).reshape(batch, -1)
    queries, cache = (batch, 8, 4, 128), (pages, 8, 64, 128)
    return [queries, cache, cache, table, np.full(batch, length), queries]


def _gather_and_attend(q: Any, k: Any, v: Any, table: Any, lengths: Any, o: Any) -> Any:
    k, v = (cache[table].transpose(1, 2).flatten(2, 3) for cache in (k, v))
    return torch_function("scaled_dot_product_attention")(q, k, v)


PAGED_ATTENTION = Case(
    name="paged_attention",
    source="paged_attention.co",
    function="paged_attention",
    sizes=[(64, 1024), (32, 4096)],
    tiny_size=(1, 128),
    arguments=_paged_arguments,
    reference=references.paged_attention,
    peers={
        "Triton": lambda *arguments: module("triton_peers").paged_attention(*arguments),
        "gather + SDPA": _gather_and_attend,
    },
    work=lambda batch, length: 4 * batch * 8 * length * 128,
    unit="TB/s",
    arch="sm_80",
)


# Windows, as `eachtile` cuts them.

IMAGES = [(4096, 4096), (16384, 16384)]
FIVE_POINTS = ((0, 1, 0), (1, 1, 1), (0, 1, 0))
SOBEL_FILTERS = (((-1, 0, 1), (-2, 0, 2), (-1, 0, 1)), ((-1, -2, -1), (0, 0, 0), (1, 2, 1)))
CENTRE = ((0, 0, 0), (0, 1, 0), (0, 0, 0))
LAPLACIAN = (CENTRE, ((0, 1, 0), (1, -6, 1), (0, 1, 0)), CENTRE)


@functools.cache
def filters(weights: Any, device: Any) -> Any:
    """Uploaded by the first call, which is not timed."""
    return module("torch").tensor(weights, device=device).float().unsqueeze(1)


def torch_sobel(src: Any, dst: Any) -> Any:
    padded = torch_function("pad")(src[None], (1, 1, 1, 1), "replicate")
    across, down = torch_function("conv2d")(padded, filters(SOBEL_FILTERS, src.device))
    return module("torch").hypot(across, down, out=dst)


def torch_stft_frames(signal: Any, taper: Any, frames: Any) -> Any:
    padded = torch_function("pad")(signal[None], (256, 256), "reflect")[0]
    return module("torch").mul(padded.unfold(0, 512, 160), taper, out=frames)


STENCIL = Case(
    name="stencil",
    source="stencil.co",
    function="stencil",
    sizes=IMAGES,
    tiny_size=(70, 300),
    arguments=lambda h, w: [(h, w)] * 2,
    reference=lambda src: references.correlate(src, FIVE_POINTS),
    peers={
        "PyTorch": lambda src, dst: torch_function("conv2d")(
            src[None], filters((FIVE_POINTS,), src.device), padding=1
        )
    },
    work=lambda h, w: 2 * 4 * h * w,
    unit="TB/s",
)

MAX_POOL = Case(
    name="max_pool",
    source="max_pool.co",
    function="max_pool",
    sizes=[(64, 112, 112, 64), (16, 256, 256, 128)],
    tiny_size=(2, 11, 38, 40),
    arguments=lambda n, h, w, c: [(n, h, w, c), (n, (h + 1) // 2, (w + 1) // 2, c)],
    reference=references.max_pool,
    peers={
        "PyTorch": lambda src, dst: torch_function("max_pool2d")(
            src.permute(0, 3, 1, 2), 3, 2, 1
        ).permute(0, 2, 3, 1)
    },
    work=lambda n, h, w, c: 4 * n * c * (h * w + ((h + 1) // 2) * ((w + 1) // 2)),
    unit="TB/s",
    tolerance=0,
)

SOBEL = Case(
    name="sobel",
    source="sobel.co",
    function="sobel",
    sizes=IMAGES,
    tiny_size=(35, 1100),
    arguments=STENCIL.arguments,
    reference=lambda src: np.hypot(
        *(references.correlate(src, weights, "edge") for weights in SOBEL_FILTERS)
    ),
    peers={"PyTorch": torch_sobel},
    work=STENCIL.work,
    unit="TB/s",
)

DILATED_CONV = Case(
    name="dilated_conv",
    source="dilated_conv.co",
    function="dilated_conv",
    sizes=[(1024, 128, 128), (256, 512, 512)],
    tiny_size=(2, 70, 140),
    arguments=lambda c, h, w: [(c, h, w), (c, 3, 3), (c, h, w)],
    reference=references.dilated_conv,
    peers={
        "PyTorch": lambda src, weights, dst: torch_function("conv2d")(
            src, weights[:, None], padding=4, dilation=4, groups=len(src)
        )
    },
    work=lambda c, h, w: 2 * 4 * c * h * w,
    unit="TB/s",
)

STENCIL_3D = Case(
    name="stencil3d",
    source="stencil3d.co",
    function="stencil3d",
    sizes=[(256, 256, 512), (512, 512, 512)],
    tiny_size=(19, 11, 72),
    arguments=lambda d, h, w: [(d, h, w)] * 2,
    reference=lambda src: references.correlate(src, LAPLACIAN),
    peers={
        "PyTorch": lambda src, dst: torch_function("conv3d")(
            src[None], filters((LAPLACIAN,), src.device), padding=1
        )
    },
    work=lambda d, h, w: 2 * 4 * d * h * w,
    unit="TB/s",
)

STFT_FRAMES = Case(
    name="stft_frames",
    source="stft_frames.co",
    function="stft_frames",
    sizes=[(2**22,), (2**25,)],
    tiny_size=(6000,),
    arguments=lambda n: [(n,), np.hanning(512), (n // 160 + 1, 512)],
    reference=references.stft_frames,
    peers={"PyTorch": torch_stft_frames},
    work=lambda n: 4 * (n + (n // 160 + 1) * 512),
    unit="TB/s",
    tolerance=1e-6,
)

OVERLAP_ADD = Case(
    name="overlap_add",
    source="overlap_add.co",
    function="overlap_add",
    sizes=[(2**15,), (2**18,)],
    tiny_size=(21,),
    arguments=lambda f: [(f, 512), (128 * (f + 3),)],
    reference=references.overlap_add,
    peers={
        "PyTorch": lambda frames, signal: torch_function("fold")(
            frames.T, (1, len(signal)), (1, 512), stride=(1, 128)
        )
    },
    work=lambda f: 4 * (512 * f + 128 * (f + 3)),
    unit="TB/s",
    tolerance=1e-6,
)

WINDOW_CASES = [STENCIL, MAX_POOL, SOBEL, DILATED_CONV, STENCIL_3D, STFT_FRAMES, OVERLAP_ADD]

CASES = [
    GEMM,
    ADD,
    PAD,
    TRANSPOSE,
    replace(GEMM, name="gemm_cluster", source="gemm_cluster.co"),
    GEMM_PLAIN,
    GEMM_PLAIN_SM80,
    GEMM_FUSED,
    GEMM_FP8,
    replace(GEMM_FP8, name="gemm_fp8_hopper", source="gemm_fp8_hopper.co"),
    SOFTMAX,
    RMSNORM,
    LAYERNORM,
    TOPK,
    *ATTENTION,
    PAGED_ATTENTION,
    *WINDOW_CASES,
]
