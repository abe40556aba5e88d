"""Results that are made once for each set of inputs: sample data, fitted adapters, clean models."""

import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from filelock import FileLock
from platformdirs import user_cache_path

from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.digests import digest, file_digest
from pixel_adapt.version import __version__


def cache_entry(kind: str, inputs: object, suffix: str = "") -> Path:
    """Where the result for these JSON inputs lies. Any change to them, or to our version, gives another path."""
    root = Path(os.environ.get("PIXEL_ADAPT_CACHE") or user_cache_path("pixel-adapt")).expanduser().absolute()
    return root / kind / f"{digest([__version__, inputs])[:20]}{suffix}"


def entry_lock(entry: Path) -> FileLock:
    entry.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(entry.with_name(f".{entry.name}.lock"))


def cached(entry: Path, make: Callable[[Path], object]) -> Path:
    """Call `make(path)` unless the file or folder is there. Other processes wait for it rather than repeat it."""
    with entry_lock(entry):
        if not entry.exists():
            with atomic_path(entry) as partial:
                make(partial)
    return entry


def code_digest(package: ModuleType) -> str:
    """A cache input that changes with the package's source, between releases too."""
    return digest([file_digest(path) for path in sorted(Path(package.__path__[0]).rglob("*.py"))])
