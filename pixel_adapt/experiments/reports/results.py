"""From runs to the models that they scored."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pixel_adapt.experiments.reports.runs import StoredRun
from pixel_adapt.experiments.runs.record import RunRecord, Scores

BASELINE, ORACLE = "baseline", "oracle"

Key = TypeVar("Key")


@dataclass(frozen=True)
class Result:
    """One model on one test set."""

    kind: str
    """BASELINE, ORACLE, or what the model was trained through."""
    run: StoredRun
    scores: Scores
    clean: Scores | None
    test: dict[str, Any]
    weights: str
    variant: Mapping[str, str] = field(default_factory=dict)
    """The settings that tell it from other models of its kind."""
    row: str = ""

    @property
    def record(self) -> RunRecord:
        return self.run.record

    @property
    def value(self) -> float:
        return self.scores[self.scores["main"]]

    @property
    def metric(self) -> str:
        """The name of `value`."""
        return self.scores["metric"] if self.scores["main"] in self.scores["metric"] else self.scores["main"]

    @property
    def distortion(self) -> str | None:
        return self.test.get("distortion")

    @property
    def test_data(self) -> tuple[str, str]:
        """Equal only for the same images and labels under the same noise, which changed after 0.1."""
        is_old = self.distortion and self.record.versions.get("pixel-adapt", "").startswith("0.1.")
        return self.test["digest"], "0.1" if is_old else ""

    @property
    def task(self) -> tuple[object, ...]:
        """The same for all folds of a dataset, and under all distortions."""
        return self.metric, self.test["location"], tuple(self.record.data["classes"])


def results_of(runs: Iterable[StoredRun]) -> Iterator[Result]:
    """Each run's baseline, and its own model."""
    for run in runs:
        record = run.record
        role = "target" if "target" in record.metrics else "clean"
        models = (
            (BASELINE, record.baseline_metrics, record.baseline_weights),
            (kind_of(run), record.metrics, record.weights),
        )
        for kind, metrics, weights in models:
            if role in metrics and weights:
                clean = metrics.get("clean") if role == "target" else None
                yield Result(kind, run, metrics[role], clean, record.data["tests"][role], weights["sha256"])


def grouped(results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def kind_of(run: StoredRun) -> str:
    few = run.record.data.get("few_shot")
    return _trained_through(run) + (f" + {few['images']} labelled target images" if few else "")


def _trained_through(run: StoredRun) -> str:
    record = run.record
    if run.label is not None or record.scenario != "adapted":
        return run.label or record.scenario
    recipe = {"default": ["default recipe"], "calibrate": ["calibration only"]}.get(str(record.data.get("recipe")), [])
    if not record.adapter:
        return ", ".join(["clean fine-tuning", *recipe])
    fitting = record.adapter.get("fitting") or {}
    preset = [] if fitting.get("preset") in ("default", None) else [fitting["preset"]]
    settings = [f"{key}={value}" for key, value in (fitting.get("settings") or {}).items()]
    details = [record.adapter.get("method") or record.adapter["description"], *preset, *settings, *recipe]
    return f"adapted ({', '.join(details)})"
