"""Source to cubin with no cache, beside Triton with the same tiles. The two take turns."""

import functools
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import croq
from cases import EXAMPLES, module
from croq.testing.toolchain import TOOLS

ROUNDS = 15
# The example, and the function of triton_peers.offline with its arguments.
HEADLINE = {
    "add.co": ("add", ()),
    "softmax.co": ("softmax", ()),
    "gemm_plain.co": ("gemm", (256, 3)),
    "flash_attention.co": ("attention", (64,)),
}
OTHERS = {
    "gemm_hopper.co": ("gemm", (128, 4)),
    "gemm.co": ("gemm", (256, 4)),
    "flash_attention_hopper.co": ("attention", (128,)),
}


def measure_in_turns(*actions: Callable[[], object]) -> list[float]:
    """The median milliseconds of each, after a round to warm up."""
    samples: list[list[float]] = [[] for _ in actions]
    for _ in range(1 + ROUNDS):
        for action, own in zip(actions, samples, strict=True):
            start = time.perf_counter()
            action()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) * 1e3 for own in samples]


def compare(example: str, peer: str, arguments: tuple[int, ...], scratch: Path) -> float:
    source = EXAMPLES / example
    command: list[str | Path] = [TOOLS / "croq", "build", source, "--arch=sm_90a"]
    command += ["-o", scratch / "out.cubin"]
    ours, theirs, cold = measure_in_turns(
        lambda: croq.compile(source, arch="sm_90a", device="sim").cubin,
        functools.partial(getattr(module("triton_peers.offline"), peer), *arguments),
        functools.partial(subprocess.check_call, [*command, "--emit=cubin"]),
    )
    print(f"{example:<28}{ours:10.1f}{theirs:10.1f}{ours / theirs:8.2f}{cold:12.1f}")
    return ours / theirs


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(CROQ_CACHE="0", TRITON_ALWAYS_COMPILE="1", TRITON_CACHE_DIR=scratch)
        print(f"{'Milliseconds':<28}{'Croq':>10}{'Triton':>10}{'Ratio':>8}{'croq build':>12}")
        ratios = [compare(name, *peer, Path(scratch)) for name, peer in HEADLINE.items()]
        print(f"{'Geometric mean':<48}{statistics.geometric_mean(ratios):8.2f}")
        for name, peer in OTHERS.items():
            compare(name, *peer, Path(scratch))


if __name__ == "__main__":
    main()
