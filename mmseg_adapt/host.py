"""Running MMSegmentation in its own scope, and quietly."""

import gc
import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from mmengine.registry import init_default_scope

from pixel_adapt.experiments.runs.host_log import log_to_file


class _Discard(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


@contextmanager
def quiet_host() -> Iterator[None]:
    """MMEngine's loggers bypass `logging` and print. All that they say is also in the run's own log file."""
    with log_to_file(None), redirect_stdout(_Discard()), _quick_collections():
        init_default_scope("mmseg")
        yield


@contextmanager
def _quick_collections() -> Iterator[None]:
    """MMEngine collects garbage for each dataset that it builds. It need not visit all that the imports hold."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
