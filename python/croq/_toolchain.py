"""The compiler module, and the files outside it that its output depends on."""

import functools
import importlib.machinery
import os
import shutil
import sys
import threading
from pathlib import Path

from croq.errors import Error

_MODULE = Path(__file__).with_name(f"_compiler{importlib.machinery.EXTENSION_SUFFIXES[0]}")
# Each tool's variable, and its place in NVIDIA's Python packages or in a CUDA toolkit.
_CUDA_TOOLS = {"CROQ_PTXAS": "bin/ptxas", "CROQ_LIBDEVICE": "nvvm/libdevice/libdevice.10.bc"}
_VARIABLES = [*_CUDA_TOOLS, "CROQ_CLANG"]
_locating = threading.Lock()


def stamp(path: str | Path) -> list[int] | None:
    """Changes when a program is rebuilt or replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def identify() -> object:
    """Tells builds of the compiler, and choices of its tools, apart without loading it."""
    build = stamp(_MODULE)
    if build is None:
        raise Error("this is Croq's runtime alone: it loads libraries, but cannot compile them")
    return [build, [os.environ.get(variable) for variable in _VARIABLES]]


def _search(variable: str) -> str | None:
    if variable not in _CUDA_TOOLS:
        return shutil.which("clang++-22")
    packages = [os.path.join(directory, "nvidia", "cu13") for directory in sys.path if directory]
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    paths = [os.path.join(root, _CUDA_TOOLS[variable]) for root in [*packages, *toolkits] if root]
    return next(filter(os.path.isfile, paths), None)


@functools.cache
def _locate_missing_tools() -> None:
    from croq import _compiler

    for variable, path in _compiler.find_tools().items():
        if not path and variable not in os.environ and (found := _search(variable)):
            # Not through os.environ, which stays the user's choice for `identify`.
            os.putenv(variable, found)


def prepare() -> list[str]:
    """Loads the compiler, and returns the paths of its tools."""
    from croq import _compiler

    with _locating:
        _locate_missing_tools()
    return [path for path in _compiler.find_tools().values() if path]
