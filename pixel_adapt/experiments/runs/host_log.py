"""The hosts' config dumps, warnings and chatter go to a file, so that the terminal shows progress and results."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path


@contextmanager
def log_to_file(path: Path | None) -> Iterator[None]:
    """Send all logging and warnings to `path`, or nowhere if it is None."""
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace") if path else logging.NullHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(levelname)s: %(message)s"))
    root = logging.getLogger()
    level = root.level
    root.addHandler(handler)
    root.setLevel(logging.INFO)
    log_once = lru_cache(1000)(logging.getLogger("warnings").warning)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: log_once(str(message))
            yield
    finally:
        root.setLevel(level)
        root.removeHandler(handler)
        handler.close()
