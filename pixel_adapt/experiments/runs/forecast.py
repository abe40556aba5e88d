"""What to expect on the camera: the scores on the source's test set, as the adapter shows it."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.parts import camera_parts, without_part
from pixel_adapt.experiments.runs.fit_once import as_file
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.record import RunRecord, Scores
from pixel_adapt.runtime.distributed import is_main_process

PART_IMAGES = 20  # for each part of the camera

Score = Callable[[Path, dict[str, TestSet[Any]], str], dict[str, Scores]]


def make_forecast(
    record: RunRecord, adapter: Adapter, clean: TestSet[Any], baseline: Path, weights: Path, score: Score
) -> dict[str, Any] | None:
    """A record's `forecast`. Every rank must call it, and the main one gets the figures."""
    through = replace(clean, distortion=str(as_file(adapter)))
    tests, parts = {"adapted": through}, camera_parts(adapter)
    if len(parts) > 1:
        step = math.ceil(len(clean.dataset.paths) / PART_IMAGES)
        tests |= {"a few adapted": replace(through, step=step)} if step > 1 else {}
        for part in parts:
            spec = str(as_file(without_part(adapter, part)))
            tests[f"adapted (no {part})"] = replace(clean, distortion=spec, step=step)
    before, after = score(baseline, tests, "the baseline"), score(weights, {"adapted": through}, "the model")
    if not is_main_process():
        return None
    whole = _value(before.get("a few adapted", before["adapted"]))
    costs = {part: _value(before[name]) - whole for part in parts if (name := f"adapted (no {part})") in before}
    forecast: dict[str, Any] = {"metric": after["adapted"]["main"]}
    for name, scores, on_clean in (("baseline", before, record.baseline_metrics), ("adapted", after, record.metrics)):
        low, high = np.quantile(scores["adapted"]["resampled"], [0.025, 0.975]).round(2).tolist()
        forecast[name], forecast[f"{name}_interval"] = _value(scores["adapted"]), {"low": low, "high": high}
        forecast[f"{name}_clean"] = _value(on_clean["clean"])
    ranked = sorted((part for part in costs if math.isfinite(costs[part])), key=lambda part: -costs[part])
    return forecast | {"part_costs": {part: round(costs[part], 2) for part in ranked}}


def _value(scores: Scores) -> float:
    return round(scores[scores["main"]], 4)
