from typing import Any

def compile(
    source: bytes,
    name: bytes,
    is_mlir: bool,
    defines: list[str],
    include_dirs: list[bytes],
    arch: str,
    default_arch: str,
    line_info: bool,
    runtime_check: str,
    runtime_directory: bytes,
) -> dict[str, Any]: ...
def find_tools() -> dict[str, str | None]: ...
