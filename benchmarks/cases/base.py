"""What a benchmark case is made of."""

import importlib
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from croq.testing import Program, Toolchain

EXAMPLES = Path(__file__).absolute().parents[2] / "examples"
# The tuning spaces are chosen for this.
HOPPER = "sm_90a"
# The contender that stands for moving a case's bytes at the speed of a large copy.
COPY = "copy bandwidth"

Size = tuple[int, ...]
Config = Mapping[str, Any]


def module(name: str) -> Any:
    """Imports a peer's library only once that peer runs."""
    return importlib.import_module(name)


def listed(names: str, *rows: Iterable[Any]) -> list[Config]:
    """A tuning space with one configuration for each row of values."""
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


def crossed(**values: Iterable[Any]) -> list[Config]:
    """A tuning space with every combination."""
    return listed(" ".join(values), *itertools.product(*values.values()))


def describe(name: str, config: Config) -> str:
    return " ".join([name, *(f"{key}={value}" for key, value in config.items())])


@dataclass(frozen=True)
class Normal:
    """Random numbers, with `gap` unused elements after each row."""

    shape: Size
    deviation: float = 1.0
    gap: int = 0


@dataclass(frozen=True)
class Kernel:
    """A file in examples/. It is tried as it stands, and with each set of macros in `space`."""

    source: str
    space: Sequence[Config] = ()


@dataclass(frozen=True)
class Variant:
    source: str
    config: Config
    # Those of the case, and `config`.
    defines: Config

    def __str__(self) -> str:
        return describe(self.source, self.config)

    def program(self, toolchain: Toolchain, arch: str = HOPPER) -> Program:
        return Program(toolchain, EXAMPLES / self.source, arch, self.defines)


@dataclass(frozen=True)
class Peer:
    name: str
    # From PyTorch tensors for all parameters, and a configuration by name, to the results.
    run: Callable[..., Any]
    space: Sequence[Config] = ({},)
    # Puts the arguments into the form that `run` wants. It is not timed.
    prepare: Callable[..., Sequence[Any]] = lambda *arguments: arguments
    needs_gpu: bool = False


class UnsupportedError(Exception):
    """A peer's configuration cannot take these arguments."""


@dataclass(frozen=True)
class Target:
    """At each of `sizes`, Croq is to be `ratio` times as fast as the fastest of `peers`."""

    sizes: Sequence[Size]
    peers: Sequence[str]
    ratio: float
    # If set, `ratio` is for the geometric mean, and this is for each size.
    floor: float | None = None


@dataclass(frozen=True)
class Case:
    name: str
    function: str
    kernels: Sequence[Kernel]
    # From a size to each parameter: a shape or a `Normal`, an array, or a scalar.
    arguments: Callable[..., Sequence[Any]]
    # From the parameters that are only read, with floats in float64, to the written one, or to a
    # tuple of them. It takes NumPy arrays or PyTorch tensors.
    reference: Callable[..., Any]
    # The largest error, as `Problem.measure_error` has it.
    tolerance: float
    peers: Sequence[Peer]
    # From a size to operations or bytes, for a `unit` of TFLOP/s or TB/s.
    work: Callable[..., float]
    unit: str
    targets: Sequence[Target]
    # Small, skinny and ragged ones, which no kernel or space was chosen for.
    other_sizes: Sequence[Size]
    # For the simulator. The first is of whole tiles, with several trips through each loop.
    tiny_sizes: Sequence[Size]
    defines: Config = field(default_factory=dict)
    # Whether the time is that of the call on the host.
    times_host: bool = False

    @property
    def target_sizes(self) -> list[Size]:
        return list(dict.fromkeys(size for target in self.targets for size in target.sizes))

    @property
    def variants(self) -> list[Variant]:
        """The first is what a user gets with no tuning."""
        return [
            Variant(kernel.source, config, {**self.defines, **config})
            for kernel in self.kernels
            for config in [{}, *kernel.space]
        ]
