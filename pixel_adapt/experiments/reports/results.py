"""From run folders to the models that they scored."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.record import LABEL_NAME, RECORD_NAME, RunRecord, Scores, read_record

BASELINE, ORACLE = "baseline", "oracle"


@dataclass(frozen=True)
class Result:
    """One model on one test set."""

    row: str
    folder: Path
    record: RunRecord
    scores: Scores
    clean: Scores | None
    test: dict[str, Any]
    weights: str

    @property
    def value(self) -> float:
        return self.scores[self.scores["main"]]

    @property
    def metric(self) -> str:
        """The name of `value`."""
        return self.scores["metric"] if self.scores["main"] in self.scores["metric"] else self.scores["main"]

    @property
    def test_data(self) -> tuple[str, str]:
        """Equal only for the same images and labels under the same noise, which changed after 0.1."""
        is_old = self.test["distortion"] and self.record.versions.get("pixel-adapt", "").startswith("0.1.")
        return self.test["digest"], "0.1" if is_old else ""


def find_runs(folders: Iterable[Path]) -> dict[Path, RunRecord]:
    """Each folder is a run, or holds runs at any depth."""
    runs: dict[Path, Path] = {}
    for folder in folders:
        found = sorted(folder.expanduser().rglob(RECORD_NAME))
        if not found:
            raise InputError(
                f"{folder} holds no finished run: it has no {RECORD_NAME}. Train first, or check the path."
            )
        runs |= {path.parent.resolve(): path.parent for path in found}
    return {folder: read_record(folder) for folder in runs.values()}


def results_of(runs: dict[Path, RunRecord]) -> list[Result]:
    """A baseline that several runs share counts once for each test set."""
    distinct: dict[object, Result] = {}
    for folder, record in runs.items():
        try:
            for result in _results(folder, record):
                distinct.setdefault((result.row, result.weights, result.test_data, result.test["distortion"]), result)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{folder / RECORD_NAME} is damaged. Delete it and run the training command again."
            ) from error
    return list(distinct.values())


def _results(folder: Path, record: RunRecord) -> Iterator[Result]:
    role = "target" if "target" in record.metrics else "clean"
    models = (
        (BASELINE, record.baseline_metrics, record.baseline_weights),
        (_row(folder, record), record.metrics, record.weights),
    )
    for row, metrics, weights in models:
        if role in metrics and weights:
            clean = metrics.get("clean") if role == "target" else None
            yield Result(row, folder, record, metrics[role], clean, record.data["tests"][role], weights["sha256"])


def _row(folder: Path, record: RunRecord) -> str:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / LABEL_NAME).read_bytes())["row"])
    if record.scenario != "adapted":
        return record.scenario
    recipe = ["default recipe"] if record.data.get("recipe") == "default" else []
    if not record.adapter:
        return ", ".join(["clean fine-tuning", *recipe])
    fitting = record.adapter["fitting"] or {}
    preset = [] if fitting.get("preset", "default") == "default" else [fitting["preset"]]
    settings = [f"{key}={value}" for key, value in fitting.get("settings", {}).items()]
    details = [record.adapter["method"] or record.adapter["description"], *preset, *settings, *recipe]
    return f"adapted ({', '.join(details)})"
