"""A disk cache that processes share without locks.

An entry is one file that appears by a rename and starts with a checksum of the
rest. So a reader sees a whole entry or none, whatever became of its writer.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

# A JSON value, and bytes by name.
Entry = tuple[Any, dict[str, bytes]]

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_DEFAULT_MEBIBYTES = 1024
# The directory is read about once for each such part of the limit that is written.
_SWEEPS_PER_FILL = 16
_ABANDONED_SECONDS = 3600


def _get_path(kind: str, key: object) -> Path | None:
    if os.environ.get("CROQ_CACHE") == "0":
        return None
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    directory = os.environ.get("CROQ_CACHE_DIR") or os.path.join(caches, "croq")
    return Path(directory, kind, digest(json.dumps(key).encode()))


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read(kind: str, key: object) -> Entry | None:
    """What `write` was given, or None if the entry is missing or damaged."""
    path = _get_path(kind, key)
    if path is None:
        return None
    try:
        data = path.read_bytes()
    except OSError:
        return None
    content = data[_CHECKSUM_SIZE:]
    if data[:_CHECKSUM_SIZE] != _checksum(path, content):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    header, _, payload = content.partition(b"\n")
    record, sizes = json.loads(header)
    blobs, start = {}, 0
    for name, size in sizes.items():
        blobs[name] = payload[start : start + size]
        start += size
    return record, blobs


def write(kind: str, key: object, record: object, blobs: dict[str, bytes]) -> None:
    """`key` and `record` are JSON values. A full or read-only disk only costs the entry."""
    path = _get_path(kind, key)
    if path is None:
        return
    header = json.dumps([record, {name: len(blob) for name, blob in blobs.items()}])
    content = b"".join([header.encode(), b"\n", *blobs.values()])
    checksum, limit = _checksum(path, content), _get_limit()
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="partial-", dir=path.parent) as scratch:
            partial = Path(scratch, "entry")
            partial.write_bytes(checksum + content)
            os.replace(partial, path)
        # The checksum serves as a random number, so that processes need no shared count.
        if int.from_bytes(checksum) % (limit + 1) < len(content) * _SWEEPS_PER_FILL:
            _sweep(path.parent, limit)


def _get_limit() -> int:
    """In bytes, for each kind of entry."""
    text = os.environ.get("CROQ_CACHE_SIZE") or str(_DEFAULT_MEBIBYTES)
    if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text):
        raise ValueError(f"CROQ_CACHE_SIZE must be a number of MiB, but is {text!r}")
    return int(float(text) * 2**20)


def _sweep(directory: Path, limit: int) -> None:
    """Removes the entries that were used longest ago, and what killed writers have left."""
    entries = []
    for path in directory.iterdir():
        # Another process may be sweeping too.
        with contextlib.suppress(FileNotFoundError):
            status = path.stat()
            if re.fullmatch("[0-9a-f]{64}", path.name):
                entries.append((status.st_mtime_ns, status.st_size, path))
            elif (
                path.name.startswith("partial-")
                and status.st_mtime < time.time() - _ABANDONED_SECONDS
            ):
                shutil.rmtree(path)
    for _, size, path in sorted(entries, reverse=True):
        limit -= size
        if limit < 0:
            path.unlink(missing_ok=True)
