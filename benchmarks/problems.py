"""Random arguments for a case at one size, and the right answer."""

import gc
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import croq
from cases.base import Case, Normal, Size, module
from croq._types import dtype_of

# Calls rotate through sets of arguments that together exceed any GPU's L2 cache.
ROTATED_BYTES = 256 * 2**20
MAX_SETS = 256


class NumPyArrays:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)

    def normal(self, shape: Size) -> Any:
        return self.random.standard_normal(shape, np.float32)

    def upload(self, array: NDArray[Any]) -> Any:
        return array

    def convert(self, array: Any, dtype: np.dtype[Any]) -> Any:
        return array.astype(dtype)

    def start_afresh(self) -> None:
        pass


class TorchArrays:
    """Tensors, which are made and checked on `device`."""

    def __init__(self, device: str) -> None:
        self.torch, self.device = module("torch"), device
        self.random = self.torch.Generator(device).manual_seed(0)

    def normal(self, shape: Size) -> Any:
        return self.torch.randn(shape, generator=self.random, device=self.device)

    def upload(self, array: NDArray[Any]) -> Any:
        return self.torch.tensor(array, device=self.device)

    def convert(self, array: Any, dtype: np.dtype[Any]) -> Any:
        return array.to(getattr(self.torch, dtype.name))

    def start_afresh(self) -> None:
        # Each size compiles anew, and `torch.compile` allows a function only a few.
        self.torch.compiler.reset()
        # An old graph that is collected during a capture would spoil it.
        gc.collect()


Arrays = NumPyArrays | TorchArrays


def as_tuple(outputs: Any) -> tuple[Any, ...]:
    return tuple(outputs) if isinstance(outputs, tuple) else (outputs,)


class Problem:
    def __init__(
        self, case: Case, parameters: Sequence[croq.Parameter], size: Size, arrays: Arrays
    ) -> None:
        self.arrays, self.parameters, self.tolerance = arrays, parameters, case.tolerance
        self.recipes = case.arguments(*size)
        # The first is the one that is checked.
        self.sets = [self._make_set()]
        inputs = [
            self._widen(parameter, argument)
            for parameter, argument in zip(parameters, self.sets[0], strict=True)
            if not parameter.written
        ]
        self.expected = as_tuple(case.reference(*inputs))

    def _make_set(self) -> list[Any]:
        return list(itertools.starmap(self._make, zip(self.parameters, self.recipes, strict=True)))

    def _make(self, parameter: croq.Parameter, recipe: Any) -> Any:
        if parameter.storage == "scalar":
            return recipe
        dtype = dtype_of(parameter.type)
        if isinstance(recipe, np.ndarray):
            return self.arrays.convert(self.arrays.upload(recipe), dtype)
        normal = recipe if isinstance(recipe, Normal) else Normal(recipe)
        *rows, columns = normal.shape
        values = self.arrays.normal((*rows, columns + normal.gap)) * normal.deviation
        return self.arrays.convert(values, dtype)[..., :columns]

    def _widen(self, parameter: croq.Parameter, argument: Any) -> Any:
        if parameter.storage == "scalar":
            return argument
        is_integer = dtype_of(parameter.type).kind in "biu"
        return self.arrays.convert(argument, np.dtype(np.int64 if is_integer else np.float64))

    def outgrow_cache(self) -> None:
        size = sum(getattr(argument, "nbytes", 0) for argument in self.sets[0])
        while len(self.sets) < min(max(2, ROTATED_BYTES / size), MAX_SETS):
            self.sets.append(self._make_set())

    def written(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(itertools.compress(arguments, [p.written for p in self.parameters]))

    def poison(self, outputs: Sequence[Any]) -> None:
        """So that an element that is never written shows."""
        for parameter, output in zip(self.written(self.parameters), outputs, strict=True):
            output[...] = -1 if dtype_of(parameter.type).kind == "i" else math.nan

    def measure_error(self, outputs: Sequence[Any]) -> float:
        """The worst relative error, in the 2-norm and in the maximum norm; NaN for any NaN.

        The first would miss one wrong element among millions, and the second small wrong ones.
        """
        errors = []
        for output, expected in zip(outputs, self.expected, strict=True):
            wide = self.arrays.convert(output, np.dtype(np.float64))
            miss, right = abs(wide.reshape(expected.shape) - expected), abs(expected)
            errors.append(math.sqrt(_divide((miss * miss).sum(), (right * right).sum())))
            errors.append(_divide(miss.max(), right.max()))
        return float(np.max(errors))


def _divide(miss: Any, right: Any) -> float:
    return float(miss) / (float(right) or 1)
