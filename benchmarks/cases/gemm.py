"""Matrix products. A size is M, N and K."""

from dataclasses import replace
from typing import Any

import references
from cases import peers
from cases.base import Case, Kernel, Normal, Peer, Size, Target, crossed, listed, module

SQUARES = [(4096, 4096, 4096), (8192, 8192, 8192)]
# The projections of a Llama 3 layer, as N and K: QKV, output, gate with up, and down.
LLAMA_8B = [(6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336)]
LLAMA_70B = [(10240, 8192), (8192, 8192), (57344, 8192), (8192, 28672)]
LLM_SIZES: list[Size] = [
    (tokens, *weights)
    for tokens, model in [(8192, LLAMA_8B), (2048, LLAMA_70B), (512, LLAMA_8B)]
    for weights in model
]
OTHER_SIZES = [
    (512, 512, 512),
    (1024, 1024, 1024),
    (2048, 2048, 2048),
    (16, 8192, 8192),
    (16384, 128, 4096),
    (256, 256, 32768),
    (3000, 5000, 1000),
    (1023, 1025, 1027),
]
TINY_SIZES = [(256, 256, 512), (130, 200, 336)]


def cublas(a: Any, b: Any, c: Any, library: str) -> Any:
    torch = module("torch")
    if a.is_cuda:
        torch.backends.cuda.preferred_blas_library(library)
    try:
        return torch.mm(a, b.T, out=c)
    finally:
        if a.is_cuda:
            torch.backends.cuda.preferred_blas_library("cublas")


CUBLAS = Peer("cuBLAS", cublas, crossed(library=["cublas", "cublaslt"]))
TRITON_SPACE = listed(
    "tile_m tile_n tile_k num_stages num_warps persistent",
    (128, 256, 64, 3, 8, True),
    (128, 256, 64, 4, 8, True),
    (128, 256, 64, 4, 8, False),
    (256, 128, 64, 4, 8, True),
    (128, 128, 64, 5, 8, True),
    (128, 128, 64, 3, 4, False),
    (64, 128, 128, 4, 4, False),
    (64, 64, 128, 4, 4, False),
)
TRITON = peers.triton("gemm.gemm", TRITON_SPACE)

TUNABLE = Kernel(
    "gemm.co",
    listed(
        "TILE_M TILE_N TILE_K STAGES CLUSTER",
        (128, 256, 64, 3, 2),
        (128, 256, 64, 4, 1),
        (128, 256, 64, 3, 1),
        (256, 128, 64, 4, 2),
        (256, 128, 64, 4, 1),
        (128, 192, 64, 4, 2),
        (128, 192, 64, 4, 1),
        (128, 128, 64, 6, 2),
        (128, 128, 64, 6, 1),
        (128, 128, 64, 3, 1),
        (128, 64, 64, 8, 1),
        (64, 128, 128, 4, 1),
        (64, 64, 128, 6, 1),
        (64, 32, 128, 8, 1),
    ),
)

F16 = Case(
    name="gemm_f16",
    function="gemm",
    kernels=[TUNABLE, Kernel("gemm_cluster.co"), Kernel("gemm_hopper.co")],
    arguments=lambda m, n, k: [(m, k), (n, k), (m, n)],
    reference=lambda a, b: a @ b.T,
    tolerance=2e-3,
    peers=[CUBLAS, TRITON],
    work=lambda m, n, k: 2 * m * n * k,
    unit="TFLOP/s",
    targets=[
        Target(SQUARES[:1], ["cuBLAS"], 1.10),
        Target(SQUARES[1:], ["cuBLAS"], 1.03),
        Target(LLM_SIZES, ["cuBLAS"], 1.0, floor=0.85),
    ],
    other_sizes=OTHER_SIZES,
    tiny_sizes=TINY_SIZES,
)

BF16 = replace(
    F16,
    name="gemm_bf16",
    kernels=[TUNABLE],
    defines={"TYPE": "bf16"},
    tolerance=8e-3,
    other_sizes=[(1024, 1024, 1024), (16, 8192, 8192), (3000, 5000, 1000)],
)

PLAIN = replace(
    F16,
    name="gemm_plain",
    kernels=[Kernel("gemm_plain.co")],
    targets=[Target(SQUARES, ["cuBLAS"], 0.95)],
    other_sizes=BF16.other_sizes,
)


def fused_arguments(m: int, n: int, k: int, gap: int) -> list[Any]:
    # The product is as large as the bias, and lies where GELU is curved.
    a, b = Normal((m, k), gap=gap), Normal((n, k), k**-0.5, gap)
    return [a, b, (n,), Normal((m, n), gap=gap), Normal((m, n), gap=gap)]


def torch_fused(torch: Any, a: Any, b: Any, bias: Any, residual: Any, c: Any) -> Any:
    return torch.nn.functional.gelu(torch.addmm(bias, a, b.T), approximate="tanh") + residual


def cublaslt_fused(torch: Any, a: Any, b: Any, bias: Any, residual: Any, c: Any) -> Any:
    """The library adds its C operand before the activation, so the residual takes a kernel."""
    return torch._addmm_activation(bias, a, b.T, use_gelu=True).add_(residual)


FUSED = Case(
    name="gemm_fused",
    function="gemm_fused",
    kernels=[
        Kernel(
            "gemm_fused.co",
            listed(
                "TILE_M TILE_N STAGES",
                (256, 128, 3),
                (128, 192, 4),
                (128, 128, 5),
                (64, 128, 4),
            ),
        )
    ],
    arguments=fused_arguments,
    reference=lambda a, b, bias, residual: references.gelu(a @ b.T + bias) + residual,
    tolerance=2e-3,
    peers=[
        peers.eager(cublaslt_fused, "cuBLASLt"),
        peers.compiled(torch_fused, ["default", "matmul"]),
    ],
    work=lambda m, n, k, gap: 2 * m * n * k,
    unit="TFLOP/s",
    # The fourth number is the gap between the rows of each matrix.
    targets=[
        Target([(4000, 4104, 4104, 56), (8190, 3000, 1000, 24)], ["cuBLASLt", "torch.compile"], 1.1)
    ],
    other_sizes=[(100, 3000, 776, 0), (1023, 1025, 1027, 2)],
    tiny_sizes=[(256, 256, 512, 64), (130, 136, 72, 8)],
)


def cublaslt_fp8(a: Any, b: Any, c: Any, one: Any, **options: bool) -> Any:
    return module("torch")._scaled_mm(a, b.T, one, one, out_dtype=c.dtype, **options)


FP8 = replace(
    F16,
    name="gemm_fp8",
    kernels=[
        Kernel(
            "gemm.co",
            listed(
                "TILE_M TILE_N STAGES CLUSTER",
                (128, 256, 3, 2),
                (128, 256, 4, 1),
                (256, 128, 4, 2),
                (128, 128, 6, 2),
                (128, 128, 3, 1),
                (64, 64, 8, 1),
            ),
        )
    ],
    defines={"TYPE": "f8_e4m3", "OUT": "bf16", "TILE_K": 128},
    # Hopper's tensor cores keep fewer bits of these sums than f32 has.
    tolerance=3e-2,
    peers=[
        Peer(
            "cuBLASLt",
            cublaslt_fp8,
            # Croq's sums stay in the tensor cores, as with the first.
            crossed(use_fast_accum=[True, False]),
            prepare=lambda a, b, c: [a, b, c, c.new_ones((), dtype=module("torch").float32)],
            needs_gpu=True,
        ),
        peers.triton("gemm.gemm", [{**config, "tile_k": 128} for config in TRITON_SPACE[:6]]),
    ],
    targets=[Target(SQUARES, ["cuBLASLt"], 1.0)],
    other_sizes=[(1024, 1024, 1024), (16, 8192, 8192), (3000, 5120, 1024)],
)


def cublaslt_blocks(a: Any, a_scales: Any, b: Any, b_scales: Any, c: Any) -> Any:
    return module("torch")._scaled_mm(a, b.T, a_scales.T, b_scales.T, out_dtype=c.dtype)


def block_scaled_arguments(m: int, n: int, k: int) -> list[Any]:
    blocks = -(-k // 128)
    return [(m, k), (blocks, m), (n, k), (-(-n // 128), blocks), (m, n)]


FP8_BLOCKS = replace(
    FP8,
    defines={},
    name="gemm_fp8_blocks",
    function="gemm_fp8",
    kernels=[Kernel("gemm_fp8_hopper.co"), Kernel("gemm_fp8.co")],
    arguments=block_scaled_arguments,
    reference=references.block_scaled_gemm,
    tolerance=8e-3,
    peers=[
        Peer("cuBLASLt", cublaslt_blocks, needs_gpu=True),
        peers.triton(
            "gemm.block_scaled",
            listed("tile_m num_stages num_warps", (128, 3, 8), (128, 5, 8), (64, 4, 4)),
        ),
    ],
)

CASES = [F16, BF16, PLAIN, FUSED, FP8, FP8_BLOCKS]
