"""Ways to make a peer."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from cases.base import Config, Peer, module

INDUCTOR_OPTIONS: dict[str, dict[str, bool]] = {
    "default": {},
    "pointwise": {"max_autotune_pointwise": True},
    "matmul": {"max_autotune": True, "triton.enable_persistent_tma_matmul": True},
}


def functional() -> Any:
    return module("torch.nn.functional")


def triton(function: str, space: Sequence[Config]) -> Peer:
    """`function` is a file of triton_peers and a name in it, such as "gemm.gemm"."""
    file, name = function.split(".")

    @functools.cache
    def find() -> Any:
        return getattr(module(f"triton_peers.{file}"), name)

    def run(*arguments: Any, **config: Any) -> Any:
        return find()(*arguments, **config)

    return Peer("Triton", run, space, needs_gpu=True)


def compiled(function: Callable[..., Any], tunings: Sequence[str] = ("pointwise",)) -> Peer:
    """`torch.compile` of `function`, which takes the module `torch` and then the arguments."""

    @functools.cache
    def build(tuning: str) -> Any:
        torch = module("torch")
        # With `fullgraph`, what cannot be compiled is an error, and does not run eagerly.
        options = {"fullgraph": True, "dynamic": False, "options": INDUCTOR_OPTIONS[tuning]}
        return functools.partial(torch.compile(function, **options), torch)

    space = [{"tuning": tuning} for tuning in tunings]
    return Peer("torch.compile", lambda *arguments, tuning: build(tuning)(*arguments), space)


def eager(function: Callable[..., Any], name: str = "PyTorch") -> Peer:
    """`function` takes the module `torch` and then the arguments."""
    return Peer(name, lambda *arguments: function(module("torch"), *arguments))


def eager_and_compiled(function: Callable[..., Any]) -> list[Peer]:
    return [eager(function), compiled(function)]
