"""What the launches need to know of tensors and the device."""

from typing import Any

from triton.tools.tensor_descriptor import TensorDescriptor

from cases.base import UnsupportedError, module


def tiles(x: Any, *shape: int) -> Any:
    """A TMA descriptor."""
    if any(stride * x.element_size() % 16 for stride in x.stride()[:-1]):
        raise UnsupportedError("TMA needs rows that are aligned to 16 bytes")
    return TensorDescriptor.from_tensor(x, list(shape))


def count_multiprocessors(x: Any) -> int:
    return int(module("torch").cuda.get_device_properties(x.device).multi_processor_count)


def scratch(x: Any, *shape: int) -> Any:
    return x.new_empty(shape, dtype=module("torch").float32)
