"""The model that is trained on the plain source. All runs with the same settings and data share it."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pixel_adapt.experiments.runs.plan import LabeledSet
from pixel_adapt.io.cache import cache_entry, entry_lock
from pixel_adapt.io.digests import file_digest
from pixel_adapt.runtime import console
from pixel_adapt.runtime.distributed import barrier, is_main_process, on_main_process, world_size


def baseline_entry(settings: Mapping[str, Any], start: Path | None, source: LabeledSet) -> Path:
    """Where the baseline lies in the cache. A batch size may be each process's own, so their number counts too."""
    return cache_entry("baselines", [settings, start and file_digest(start), source.digest, world_size()], ".pth")


def train_once(entry: Path, train: Callable[[Path], None]) -> Path:
    """Call `train(work_folder)` on every rank, unless `entry` exists. It must write the weights to `entry`."""
    lock, work = entry_lock(entry), entry.with_suffix("")
    try:
        if on_main_process(lambda: lock.acquire() and entry.exists()):
            console.say("Using the baseline model that an earlier run trained")
        else:
            train(work)
            barrier()
        if is_main_process():
            shutil.rmtree(work, ignore_errors=True)
    finally:
        lock.release()
    return entry
