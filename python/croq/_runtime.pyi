from collections.abc import Callable
from typing import Any

from croq import context, library

LIBRARY: bytes

class Context:
    def __init__(self, device: str = "auto", seed: int | None = None) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def arch(self) -> str:
        """The architecture to compile for."""
    @property
    def ordinal(self) -> int:
        """The GPU's number, or -1 for the simulator."""
    @property
    def stream(self) -> int: ...
    @property
    def _address(self) -> int: ...
    def set_stream(self, stream: int) -> None:
        """Sets the CUDA stream for arrays whose library has no current stream."""
    def check_arch(self, arch: str) -> None:
        """Raises if the device cannot run code for `arch`."""
    def synchronize(self, stream: int | None = None) -> None:
        """Waits for a stream, by default the context's, and raises a failed device check."""
    def start_profile(self) -> None:
        """Has the simulator count, from zero, what each source line of later launches does."""
    def profile(self) -> str:
        """The counts so far, as a table."""
    def _hand_over(self, stream: int) -> None:
        """Has `stream` wait for the work so far on the context's."""
    def _time(self, stream: int, enqueue: Callable[[], object]) -> float:
        """The seconds that a GPU spends on what `enqueue` adds to `stream`."""
    def _allocate(self, size: int) -> int: ...
    def _free(self, address: int) -> None: ...
    def _copy_to_device(
        self, to: int, source: int, size: int, stream: int | None = None
    ) -> None: ...
    def _copy_to_host(self, to: int, source: int, size: int, stream: int | None = None) -> None: ...

# Written, on the host, address, element size, shape, and strides in elements.
_Span = tuple[bool, bool, int, int, tuple[int, ...], tuple[int, ...]]

class Function:
    def __init__(
        self,
        name: str,
        entry: int,
        parameters: list[library.Parameter],
        result: library.Parameter | None,
        context: Context,
        is_pinned: bool,
    ) -> None: ...
    def __call__(self, *arguments: Any, **named: Any) -> Any: ...
    def _describe_layouts(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> bytes:
        """The GPU, and the shapes, strides and alignment of the arrays, as a key."""
    def _locate(self, *arguments: Any, **named: Any) -> tuple[context.Context, int, list[_Span]]:
        """The context and the stream that a call would use, and its spans."""

def export_dlpack(span: bytes, ordinal: int, owner: object, /) -> object: ...
