"""Digests that are the same in every process and on every machine."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path


def digest(value: object) -> str:
    """SHA-256 of bytes, or of a value's JSON form."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True, default=str).encode()
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            hasher.update(chunk)
    return hasher.hexdigest()


def stamp(paths: Iterable[Path]) -> str:
    """A digest that changes when any file is added, removed or written to, made without reading them."""
    statuses = ((path.absolute(), path.stat() if os.path.exists(path) else path.lstat()) for path in paths)
    return digest([[path, status.st_size, status.st_mtime_ns, status.st_ctime_ns] for path, status in statuses])


def seed_for(*keys: object) -> int:
    """A 64-bit seed that depends only on the keys, such as a run's seed and an image's name."""
    return int(digest(keys)[:16], 16)
