"""`run.json`: what a finished run used and what it scored."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.stored import file_inside, first_misfit, read_json
from pixel_adapt.io.atomic import write_json
from pixel_adapt.io.digests import file_digest
from pixel_adapt.version import __version__

FORMAT_VERSION = 2
RECORD_NAME = "run.json"
LABEL_NAME = "row.json"  # a study's name for the run

Scores = dict[str, Any]
"""`metric` (its name), `main` (the headline's key), figures in percent, `classes` (figures by class name)
and `resampled` (the headline on redrawn test sets)."""

_WEIGHTS = {"file": str, "sha256": str}
_FORECAST = {
    **dict.fromkeys(("baseline", "adapted", "baseline_clean", "adapted_clean"), float),
    **{key: {"low": float, "high": float} for key in ("baseline_interval", "adapted_interval")},
    "metric": str,
    "part_costs": {str: float},
}
_SHAPE = {
    "host": str,
    "scenario": str,
    "seed": int,
    "metrics": {str: dict},
    "baseline_metrics": {str: dict},
    "adapter": (dict, None),
    "weights": _WEIGHTS,
    "baseline_weights": (_WEIGHTS, None),
    "data": {"classes": [str], "category_ids": ([int], None), "stuff_classes": ([str], None)},
    "versions": {str: str},
    "timings": {str: float},
    "forecast": (_FORECAST, None),
    "forecast_note": (str, None),
}


@dataclass(frozen=True)
class RunRecord:
    """docs/formats.md describes each field."""

    host: str
    scenario: str
    seed: int
    metrics: dict[str, Scores]
    baseline_metrics: dict[str, Scores]
    adapter: dict[str, Any] | None
    weights: dict[str, str]
    baseline_weights: dict[str, str] | None
    data: dict[str, Any]
    versions: dict[str, str]
    timings: dict[str, float]
    forecast: dict[str, Any] | None = None
    forecast_note: str | None = None

    def write(self, path: Path) -> None:
        write_json(path, {"format": FORMAT_VERSION} | asdict(self))


def read_record(run_dir: Path) -> RunRecord:
    path = run_dir / RECORD_NAME
    if not path.is_file():
        raise InputError(f"{run_dir} holds no finished run: it has no {RECORD_NAME}. Train first, or check the path.")
    file_inside(run_dir, RECORD_NAME)
    try:
        fields = read_json(path)
        stored = fields.pop("format")
        record = RunRecord(**fields) if stored <= FORMAT_VERSION else None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged_record(run_dir) from error
    if record is None:
        raise InputError(f"{path} has format {stored}; this version reads up to {FORMAT_VERSION}. Upgrade pixel-adapt.")
    if misfit := first_misfit(fields, _SHAPE):
        raise damaged_record(run_dir, misfit)
    return record


def recorded_classes(weights: Path, key: str) -> list[str]:
    """The class names of the run that these weights lie in, if they do."""
    with suppress(InputError):
        record = read_record(weights.parent)
        if file_digest(weights) in [one["sha256"] for one in (record.weights, record.baseline_weights) if one]:
            return record.data.get(key) or []
    return []


def damaged_record(run_dir: Path, field: str = "") -> InputError:
    problem = f"is damaged at {field}" if field else "is damaged or is not a run record"
    return InputError(f"{run_dir / RECORD_NAME} {problem}. Delete it and run the training command again.")


def versions(packages: Iterable[str]) -> dict[str, str]:
    ours = {"pixel-adapt": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in ("numpy", "pillow", "torch", *packages)}
