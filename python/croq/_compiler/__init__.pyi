from collections.abc import Callable

from croq.compiler import _Options

def compile_kernels(
    source: bytes, options: _Options
) -> tuple[dict[str, bytes], dict[bytes, bytes]]:
    """The fast variant and the program's bytecode, and the content of each include."""

def compile_host(source: bytes, options: _Options) -> dict[str, bytes]: ...
def compile_variant(
    source: bytes, options: _Options, name: str, device_library: bytes
) -> dict[str, bytes]: ...
def find_tools() -> dict[str, str | None]: ...

class HostCode:
    def __init__(
        self,
        object: bytes,
        variants: list[str],
        arch: str,
        get_code: Callable[[str], dict[str, bytes]],
        runtime: bytes,
    ) -> None: ...
    def find_entry(self, function: str) -> int: ...
