"""Functions as PyTorch operators."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from croq._types import TYPES
from croq.library import Parameter


class Kernel(Protocol):
    """A Function, or a tuned one."""

    @property
    def parameters(self) -> Sequence[Parameter]: ...

    @property
    def result(self) -> Parameter | None: ...

    def __call__(self, *arguments: Any) -> Any: ...


def register_torch_op(
    name: str, function: Kernel, result_shape: Callable[..., Sequence[int]] | None = None
) -> Any:
    """Registers `function` as the operator `name`, such as "mine::gemm", and returns that.

    Tracing needs the shape of a result. `result_shape(*arguments)` gives it where it is more than
    numbers and the parameters' symbols. A scalar result comes as a CPU tensor of rank 0.
    """
    torch = importlib.import_module("torch")
    parameters, result = function.parameters, function.result
    symbols = {extent for parameter in parameters for extent in parameter.shape} - {None}
    if result and not result_shape:
        for dimension, extent in enumerate(result.shape):
            if not isinstance(extent, int) and extent not in symbols:
                raise ValueError(
                    f"dimension {dimension} of the result is computed: give result_shape"
                )

    def run(*arguments: Any) -> Any:
        value = function(*arguments)
        if result and result.storage == "scalar":
            return torch.tensor(
                value.item(), dtype=getattr(torch, TYPES[result.type]), device="cpu"
            )
        return value

    def trace(*arguments: Any) -> Any:
        if result is None:
            return None
        pairs = list(zip(parameters, arguments, strict=True))
        devices = [
            tensor.device
            for parameter, tensor in pairs
            if parameter.storage in ("host", result.storage)
            and result.storage != "scalar"
            and tensor.device.type != "cpu"
        ]
        return torch.empty(
            result_shape(*arguments) if result_shape else _bind_shape(result, pairs),
            dtype=getattr(torch, TYPES[result.type]),
            device=devices[0] if devices else "cpu",
        )

    # Parameters are numbered, since a name in a program may be a keyword in a schema.
    declarations = ", ".join(f"{_schema_type(p, i)} arg{i}" for i, p in enumerate(parameters))
    operator = torch.library.custom_op(
        name,
        run,
        mutates_args=[f"arg{i}" for i, parameter in enumerate(parameters) if parameter.written],
        schema=f"({declarations}) -> {'Tensor' if result else '()'}",
    )
    operator.register_fake(trace)
    return operator


def _schema_type(parameter: Parameter, index: int) -> str:
    if parameter.storage != "scalar":
        return f"Tensor(a{index}!)" if parameter.written else "Tensor"
    if parameter.type == "bool":
        return "bool"
    return "SymInt" if "int" in TYPES[parameter.type] else "float"


def _bind_shape(result: Parameter, pairs: list[tuple[Parameter, Any]]) -> list[Any]:
    extents = {
        symbol: extent
        for parameter, tensor in pairs
        if parameter.storage != "scalar"
        for symbol, extent in zip(parameter.shape, tensor.shape, strict=False)
    }
    return [extent if isinstance(extent, int) else extents[extent] for extent in result.shape]
