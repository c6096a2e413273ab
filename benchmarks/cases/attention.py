"""Attention: whole sequences, and one step of decoding."""

from dataclasses import replace
from typing import Any

import numpy as np

import references
from cases import peers
from cases.base import COPY, Case, Kernel, Peer, Target, crossed, listed, module

# Heads and length: 16 heads over 16384 tokens.
LONG_SIZES = [(64, 4096), (32, 8192), (16, 16384)]


def sdpa(name: str, backend: str, causal: bool) -> Peer:
    def run(q: Any, k: Any, v: Any, o: Any) -> Any:
        attention = module("torch.nn.attention")
        with attention.sdpa_kernel(getattr(attention.SDPBackend, backend)):
            function = peers.functional().scaled_dot_product_attention
            return function(q[None], k[None], v[None], is_causal=causal)

    return Peer(name, run, needs_gpu=backend == "CUDNN_ATTENTION")


def flash(head: int, causal: bool) -> Case:
    tiles = listed(
        "tile_m tile_n num_stages num_warps",
        (128, 128, 2, 8),
        (128, 128, 3, 8),
        (128, 64, 3, 8),
        (128, 64, 2, 4),
        (64, 64, 3, 4),
    )
    return Case(
        name=f"attention_{head}{'_causal' * causal}",
        function="attention",
        kernels=[
            Kernel(
                "flash_attention_hopper.co",
                listed("KEYS TURNS", (128, 0), (96, 1), (144, 1), (160, 1)),
            ),
            Kernel("flash_attention.co", listed("KEYS STAGES", (64, 4), (128, 2))),
        ],
        defines={"HEAD": head, "CAUSAL": int(causal)},
        arguments=lambda heads, length: [(heads, length, head)] * 4,
        reference=lambda q, k, v: references.attention(q, k, v, causal),
        tolerance=2e-3,
        peers=[
            sdpa("cuDNN", "CUDNN_ATTENTION", causal),
            sdpa("FlashAttention-2", "FLASH_ATTENTION", causal),
            peers.triton(f"attention.{'causal' if causal else 'full'}", tiles),
        ],
        work=lambda heads, length: (2 if causal else 4) * heads * length**2 * head,
        unit="TFLOP/s",
        targets=[Target(LONG_SIZES, ["cuDNN"], 1.1), Target(LONG_SIZES, ["Triton"], 1.5)],
        other_sizes=[(256, 1024), (8, 512), (24, 3001)],
        tiny_sizes=[(1, 512), (2, 100)],
    )


HEADS, GROUP, PAGE, HEAD = 8, 4, 64, 128


def paged_arguments(batch: int, length: int) -> list[Any]:
    pages = batch * -(-length // PAGE)
    table = np.random.default_rng(0).permutation(pages).reshape(batch, -1)
    queries, cache = (batch, HEADS, GROUP, HEAD), (pages, HEADS, PAGE, HEAD)
    return [queries, cache, cache, table, np.full(batch, length), queries]


def gather_pages(q: Any, k: Any, v: Any, table: Any, lengths: Any, o: Any) -> list[Any]:
    caches = (x[table].transpose(1, 2).flatten(2, 3)[:, :, : int(lengths[0])] for x in (k, v))
    return [q, *(cache.contiguous() for cache in caches)]


PAGED_DECODE = Case(
    name="paged_decode",
    function="paged_attention",
    kernels=[
        Kernel(
            "paged_decode.co",
            listed(
                "KEYS STAGES BLOCKS",
                (32, 3, 512),
                (32, 3, 4096),
                (32, 2, 1536),
                (32, 4, 384),
                (16, 4, 768),
                (64, 3, 256),
            ),
        ),
        Kernel("paged_attention.co"),
    ],
    arguments=paged_arguments,
    reference=references.paged_attention,
    tolerance=2e-3,
    peers=[
        peers.triton(
            "attention.paged", crossed(programs=[256, 1024, 4096], num_stages=[2, 6], num_warps=[4])
        ),
        Peer(
            "SDPA with no pages",
            lambda q, k, v: peers.functional().scaled_dot_product_attention(q, k, v),
            prepare=gather_pages,
        ),
    ],
    work=lambda batch, length: 2 * 2 * batch * HEADS * HEAD * (length + GROUP),
    unit="TB/s",
    # Batch and length.
    targets=[Target([(64, 4096), (4, 65536)], [COPY], 0.95)],
    other_sizes=[(1, 8192), (256, 128), (13, 3001)],
    tiny_sizes=[(1, 256), (2, 100)],
)

CASES = [
    flash(128, False),
    flash(128, True),
    *(replace(flash(64, causal), targets=[], other_sizes=[(64, 8192)]) for causal in (False, True)),
    PAGED_DECODE,
]
