"""Results that are made once for each set of inputs: sample data, fitted adapters, clean models."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from filelock import FileLock
from platformdirs import user_cache_path

from pixel_adapt.errors import InputError
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.digests import digest, file_digest
from pixel_adapt.version import __version__

_LIBRARY_CACHES = {"MPLCONFIGDIR": "matplotlib", "TORCHINDUCTOR_CACHE_DIR": "torch", "XDG_CACHE_HOME": "libraries"}


def cache_root() -> Path:
    """$PIXEL_ADAPT_CACHE, or the user's cache folder, or a temporary one where that cannot be written."""
    if chosen := os.environ.get("PIXEL_ADAPT_CACHE"):
        return Path(os.path.expanduser(chosen)).absolute()
    with suppress(OSError, RuntimeError):  # a container's user may have no home at all
        root = user_cache_path("pixel-adapt").expanduser()
        root.mkdir(parents=True, exist_ok=True)
        if os.access(root, os.W_OK):
            return root.absolute()
    root = Path(tempfile.gettempdir(), f"pixel-adapt-{os.getuid()}")
    root.mkdir(mode=0o700, exist_ok=True)
    if root.lstat().st_uid != os.getuid():
        raise InputError(f"There is no home folder, and {root} is another user's. Set PIXEL_ADAPT_CACHE to a folder.")
    return root


def replace_missing_home() -> None:
    """Give libraries a place in our cache. With no home or user name, torch, yapf and Matplotlib can fail at import."""
    if not os.access(os.path.expanduser("~"), os.W_OK):
        with suppress(OSError):  # most commands need no folder at all
            root = os.environ["PIXEL_ADAPT_CACHE"] = str(cache_root())
            for variable, name in _LIBRARY_CACHES.items():
                os.environ.setdefault(variable, os.path.join(root, name))


def cache_entry(kind: str, inputs: object, suffix: str = "") -> Path:
    """Where the result for these JSON inputs lies. Any change to them, or to our version, gives another path."""
    return cache_root() / kind / f"{digest([__version__, inputs])[:20]}{suffix}"


def entry_lock(entry: Path) -> FileLock:
    entry.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(entry.with_name(f".{entry.name}.lock"))


def cached(entry: Path, make: Callable[[Path], object]) -> Path:
    """Call `make(path)` unless the file or folder is there. Other processes wait for it rather than repeat it."""
    if entry.exists():  # without a lock, which a read-only cache cannot give
        return entry
    with entry_lock(entry):
        if not entry.exists():
            with atomic_path(entry) as partial:
                make(partial)
    return entry


def code_digest(package: ModuleType) -> str:
    """A cache input that changes with the package's source, between releases too."""
    return digest([file_digest(path) for path in sorted(Path(package.__path__[0]).rglob("*.py"))])
