"""Finding the runs to report on. Each is checked, and loses its private paths, before anything else reads it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.folder import SETTINGS_NAME
from pixel_adapt.experiments.runs.record import LABEL_NAME, RECORD_NAME, RunRecord, damaged_record, read_record
from pixel_adapt.experiments.runs.stored import file_inside, first_misfit, read_json
from pixel_adapt.io.privacy import shareable

_DATASET = {"location": str, "images": int, "digest": str}
_TEST = _DATASET | {"description": str, "distortion": (str, None), "psnr": (float, None)}
_SCORES = {"metric": str, "main": str, "classes": {str: dict}, "resampled": ([float], None)}
_FITTING = {"seed": (int, None), "preset": (str, None), "settings": (dict, None)}
_SHAPE = {
    "metrics": {str: _SCORES},
    "baseline_metrics": {str: _SCORES},
    "adapter": ({"description": str, "fingerprint": str, "method": (str, None), "fitting": (_FITTING, None)}, None),
    "data": {
        "train": _DATASET,
        "few_shot": (_DATASET, None),
        "tests": {str: _TEST},
        "unlabeled": ({"images": int, "digest": str}, None),
        "fit_saw_test_images": (bool, None),
        "settings": (dict, None),
    },
}


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    name: str
    """The folder, as a report shows it."""
    record: RunRecord
    label: str | None
    """A study's name for its row."""
    settings: dict[str, Any] | None
    """None for an older record that came without its settings.json."""


def find_runs(folders: Iterable[Path], root: Path | None = None) -> list[StoredRun]:
    """Each folder is a run, or holds runs at any depth. Runs are named by their place in it, or else in `root`."""
    runs: dict[Path, StoredRun] = {}
    for folder in folders:
        found = [path.parent for path in sorted(folder.expanduser().rglob(RECORD_NAME))]
        if not found:
            raise InputError(
                f"{folder} holds no finished run: it has no {RECORD_NAME}. Train first, or check the path."
            )
        top = (root or folder).expanduser()
        runs |= {run.resolve(): _read(run, str(shareable(top) / run.relative_to(top))) for run in found}
    return list(runs.values())


def _read(folder: Path, name: str) -> StoredRun:
    record = RunRecord(**shareable(vars(read_record(folder))))
    if misfit := first_misfit(vars(record), _SHAPE) or _first_contradiction(record):
        raise damaged_record(folder, misfit)
    label = _side_file(folder, LABEL_NAME).get("row")
    settings = _side_file(folder, SETTINGS_NAME) or record.data.get("settings")
    return StoredRun(folder, shareable(name), record, None if label is None else str(label), settings)


def _first_contradiction(record: RunRecord) -> str | None:
    for field in ("metrics", "baseline_metrics"):
        for role, scores in getattr(record, field).items():
            shape = {scores["main"]: float, "classes": {str: {scores["main"].removeprefix("m"): float}}}
            if misfit := first_misfit(scores, shape, f"{field}.{role}"):
                return misfit
            if not re.fullmatch("[0-9a-f]+", record.data["tests"].get(role, {}).get("digest", "")):
                return f"data.tests.{role}"
    return None


def _side_file(folder: Path, name: str) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(value := read_json(file_inside(folder, name)), dict):
            return shareable(value)
    return {}
