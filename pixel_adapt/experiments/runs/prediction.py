"""The part of `pixel-adapt predict` that is the same in both hosts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.record import RunRecord
from pixel_adapt.io.batches import plan_outputs, refuse_to_overwrite, report_failures
from pixel_adapt.io.images import read_image, write_png
from pixel_adapt.io.pictures import side_by_side
from pixel_adapt.runtime import console

MASKS, BASELINE_MASKS = "masks", "baseline_masks"

Prepare = Callable[[Path, np.ndarray], Any]
"""From an image's path and pixels to what all models need of it."""
Segment = Callable[[Any, Any, np.ndarray, Path], np.ndarray]
"""Given a model, a prepared image, its pixels and where its mask goes: write the mask and return an overlay."""


def predict_folder(
    run_dir: Path,
    record: RunRecord,
    source: Path,
    output: Path,
    load_model: Callable[[Path], Any],
    prepare: Prepare,
    segment: Segment,
) -> None:
    """Masks from the run's model and its baseline, and their overlays side by side."""
    plan = plan_outputs(source, output)
    weights = {BASELINE_MASKS: record.baseline_weights, MASKS: record.weights}
    models = {folder: load_model(run_dir / file["file"]) for folder, file in weights.items() if file}
    refuse_to_overwrite(plan, (output / folder / name for folder in (*models, "overlays") for name in plan.values()))
    captions = {BASELINE_MASKS: "baseline", MASKS: record.scenario}

    def predict(path: Path) -> InputError | None:
        try:
            image = read_image(path)
            prepared = prepare(path, image)
            panels = {
                captions[to]: segment(model, prepared, image, output / to / plan[path]) for to, model in models.items()
            }
        except InputError as error:
            return error
        write_png(output / "overlays" / plan[path], side_by_side(panels))
        return None

    report_failures(console.track(map(predict, plan), "Predicting", len(plan)), len(plan))
    console.say(f"Masks and overlays for {len(plan)} images are in {output}")
