"""A disk cache that processes share without locks.

An entry is one file that appears by a rename and starts with a checksum of the
rest. So a reader sees a whole entry or none, whatever became of its writer.
"""

import contextlib
import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any

_CHECKSUM_SIZE = hashlib.sha256().digest_size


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


def read(kind: str, key: object) -> tuple[Any, dict[str, bytes]] | None:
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
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="partial-", dir=path.parent) as scratch:
            partial = Path(scratch, "entry")
            partial.write_bytes(_checksum(path, content) + content)
            os.replace(partial, path)
