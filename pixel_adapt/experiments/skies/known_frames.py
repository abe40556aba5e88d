"""What a run keeps of the skies that it was trained and fitted on, so that `predict` can flag others."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.plan import Plan
from pixel_adapt.experiments.runs.stored import file_inside, read_json
from pixel_adapt.experiments.skies.survey import MAX_FRAMES, Survey
from pixel_adapt.io.atomic import write_json
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.metrics.sky_frames import DESCRIPTOR_LENGTH, KnownFrames
from pixel_adapt.runtime import console

KNOWN_NAME = "known_skies.json"


def save_known_frames(
    folder: Path, plan: Plan[Any], adapter: Adapter | None, target: Survey, region: np.ndarray | None
) -> None:
    training = Survey.of(ImageFiles(plan.train.paths), None if plan.train is plan.source else region)
    _compare_lenses(training, target)
    adapted = Survey.of(ImageFiles(plan.source.paths if adapter else [], adapter))
    few_shot = Survey.of(ImageFiles(plan.few_shot.paths if plan.few_shot else []), region)
    known = [frame.descriptor for survey in (training, adapted, target, few_shot) for frame in survey.frames]
    write_json(folder / KNOWN_NAME, np.round(np.array(known, float), 3).tolist())


def _compare_lenses(training: Survey, target: Survey) -> None:
    alike = sum(frame.is_fisheye == target.is_fisheye for frame in training.frames)
    if target.frames and 10 * alike < len(training.frames):
        lens = "a" if target.is_fisheye else "no"
        console.say(
            f"The target's frames show {lens} fisheye disc, unlike the training images. No adapter changes the lens. "
            "For rendered skies, remove the setting view from adapt.source.train."
        )


def read_known_frames(run_dir: Path) -> KnownFrames | None:
    with suppress(ValueError, TypeError):
        known = np.array(read_json(file_inside(run_dir, KNOWN_NAME)) if (run_dir / KNOWN_NAME).exists() else [], float)
        if not known.size:
            console.say("This run does not record its training skies, so unfamiliar frames get no flag. Train again.")
            return None
        if known.shape[1:] == (DESCRIPTOR_LENGTH,) and len(known) <= 10 * MAX_FRAMES and np.isfinite(known).all():
            return KnownFrames(known)
    raise InputError(f"{run_dir / KNOWN_NAME} is damaged. Get the run's folder again, as training wrote it.")
