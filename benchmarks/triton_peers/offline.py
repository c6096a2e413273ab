# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""The peers compiled for Hopper with no GPU, as a launch on aligned arrays would have them."""

from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from triton_peers.attention import _attention
from triton_peers.gemm import _gemm
from triton_peers.memory import _softmax


def _compile(kernel: Any, types: dict[str, str], constants: dict[str, Any], **options: int) -> Any:
    aligned = {
        (position,): [["tt.divisibility", 16]]
        for position, name in enumerate(types.values())
        if not name.startswith("tensordesc")
    }
    source = ASTSource(kernel, types | dict.fromkeys(constants, "constexpr"), constants, aligned)
    return triton.compile(source, GPUTarget("cuda", 90, 32), options)


def _descriptors(**shapes: list[int]) -> dict[str, str]:
    return {name: f"tensordesc<fp16{shape}>" for name, shape in shapes.items()}


@triton.jit
def _add(a, b, c, n, tile: tl.constexpr):
    at = tl.program_id(0) * tile + tl.arange(0, tile)
    tl.store(c + at, tl.load(a + at, at < n) + tl.load(b + at, at < n), at < n)


def add() -> Any:
    return _compile(_add, dict.fromkeys("abc", "*fp32") | {"n": "i32"}, {"tile": 1024})


def softmax() -> Any:
    return _compile(_softmax, dict.fromkeys("xy", "*fp32") | {"n": "i32"}, {"width": 1024})


def gemm(tile_n: int, stages: int) -> Any:
    """Not persistent, which is the quicker form to compile."""
    types = _descriptors(a=[128, 64], b=[tile_n, 64], c=[128, tile_n // 2])
    types |= dict.fromkeys(["m", "n", "k", "count"], "i32")
    return _compile(_gemm, types, {"programs": None}, num_warps=8, num_stages=stages)


def attention(keys: int) -> Any:
    rows, tokens = [1, 128, 128], [1, keys, 128]
    types = _descriptors(q=rows, k=tokens, v=tokens, o=rows) | {"length": "i32"}
    return _compile(_attention, types, {"is_causal": False}, num_warps=8, num_stages=2)
