"""The implementations of a case at one size, each with its own copies of the arguments."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import croq
from cases import Case, module
from croq._capi import dtype_of

# Calls rotate through sets of arguments that together exceed any GPU's L2 cache.
ROTATED_BYTES = 256 * 2**20
MAX_SETS = 64


class Problem:
    """Random arguments for a case, and the right answer."""

    def __init__(self, case: Case, function: croq.Function, size: tuple[int, ...]) -> None:
        rng = np.random.default_rng(0)
        self.written = [parameter.written for parameter in function.parameters]
        self.arguments = [
            _make_argument(parameter, value, rng)
            for parameter, value in zip(function.parameters, case.arguments(*size), strict=True)
        ]
        inputs = itertools.compress(self.arguments, [not written for written in self.written])
        self.expected = _as_tuple(case.reference(*map(_widen, inputs)))

    def count_sets(self) -> int:
        size = sum(np.asarray(argument).nbytes for argument in self.arguments)
        return min(MAX_SETS, max(2, -(-ROTATED_BYTES // size)))

    def copy_arguments(self, upload: Callable[[NDArray[Any]], Any]) -> list[Any]:
        return [upload(a) if isinstance(a, np.ndarray) else a for a in self.arguments]

    def measure_error(self, outputs: Sequence[NDArray[Any]]) -> float:
        """The largest relative error among the outputs; NaN if one holds a NaN."""
        errors = [
            np.linalg.norm(output.astype(np.float64).reshape(expected.shape) - expected)
            / np.linalg.norm(expected)
            for output, expected in zip(outputs, self.expected, strict=True)
        ]
        return float(np.max(errors))


def _as_tuple(outputs: Any) -> tuple[Any, ...]:
    return tuple(outputs) if isinstance(outputs, tuple) else (outputs,)


def _widen(argument: Any) -> Any:
    is_float = isinstance(argument, np.ndarray) and argument.dtype.kind not in "biu"
    return argument.astype(np.float64) if is_float else argument


def _make_argument(parameter: croq.Parameter, value: Any, rng: np.random.Generator) -> Any:
    if parameter.storage == "scalar":
        return value
    dtype = dtype_of(parameter.type)
    if isinstance(value, np.ndarray):
        return value.astype(dtype)
    if parameter.written:
        # NaN or -1, so that an element that is never written shows.
        return np.full((*value[:-1], value[-1] * dtype.itemsize), 0xFF, np.uint8).view(dtype)
    if dtype.kind in "biu":
        return rng.integers(0, 100, value).astype(dtype)
    return rng.standard_normal(value, np.float32).astype(dtype)


class CroqContender:
    def __init__(self, function: croq.Function, problem: Problem, sets: int) -> None:
        self.function, self.written = function, problem.written
        self.sets = [problem.copy_arguments(function.context.upload) for _ in range(sets)]

    def enqueue(self, call: int) -> None:
        self.function(*self.sets[call % len(self.sets)])

    def compute(self) -> list[NDArray[Any]]:
        self.enqueue(0)
        return [array.numpy() for array in itertools.compress(self.sets[0], self.written)]


class PeerContender:
    """A function of PyTorch tensors on `device`."""

    def __init__(self, peer: Callable[..., Any], problem: Problem, sets: int, device: str) -> None:
        torch = module("torch")

        def upload(array: NDArray[Any]) -> Any:
            # As bytes, since PyTorch does not know NumPy's bf16 and fp8.
            data = torch.from_numpy(np.ascontiguousarray(array).view(np.uint8))
            return data.to(device, copy=True).view(getattr(torch, array.dtype.name))

        self.peer = peer
        self.sets = [problem.copy_arguments(upload) for _ in range(sets)]

    def enqueue(self, call: int) -> Any:
        return self.peer(*self.sets[call % len(self.sets)])

    def compute(self) -> list[NDArray[Any]]:
        return [output.double().cpu().numpy() for output in _as_tuple(self.enqueue(0))]


Contender = CroqContender | PeerContender
