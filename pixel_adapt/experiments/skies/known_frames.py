"""What a run keeps of the skies that it was trained and fitted on, so that `predict` can flag others."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.plan import Plan, evenly_spaced
from pixel_adapt.experiments.runs.stored import file_inside, read_json
from pixel_adapt.io.atomic import write_json
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.io.masks import scaled_region
from pixel_adapt.metrics.sky_frames import DESCRIPTOR_LENGTH, KnownFrames, SkyFrame
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import map_in_threads

KNOWN_NAME = "known_skies.json"
MAX_FRAMES = 100  # of each set


class _Seen(NamedTuple):
    descriptor: np.ndarray
    is_fisheye: bool


def save_known_frames(
    folder: Path, plan: Plan[Any], adapter: Adapter | None, footage: ImageFiles, region: np.ndarray | None
) -> None:
    def describe(images: ImageFiles, region: np.ndarray | None = None) -> list[_Seen]:
        def one(index: int) -> _Seen | None:
            with suppress(InputError):  # the fit has named damaged frames
                image = images[index]
                frame = SkyFrame(image, None if region is None else scaled_region(region, image, ""))
                return None if frame.exposure_fault() else _Seen(frame.descriptor, frame.disc is not None)
            return None

        return [
            found for found in map_in_threads(one, evenly_spaced(range(len(images)), MAX_FRAMES)) if found is not None
        ]

    known = describe(ImageFiles(plan.train.paths), None if plan.train is plan.source else region)
    target = describe(footage, region)
    _compare_lenses(known, target)
    known += describe(ImageFiles(plan.source.paths, adapter)) if adapter else []
    known += target + describe(ImageFiles(plan.few_shot.paths if plan.few_shot else []), region)
    write_json(folder / KNOWN_NAME, np.round(np.array([one.descriptor for one in known], float), 3).tolist())


def _compare_lenses(training: list[_Seen], target: list[_Seen]) -> None:
    if not (training and target):
        return
    is_fisheye = 2 * sum(one.is_fisheye for one in target) > len(target)
    if 10 * sum(one.is_fisheye == is_fisheye for one in training) < len(training):
        lens, view = ("a", "all-sky") if is_fisheye else ("no", "perspective")
        console.say(
            f"The target's frames show {lens} fisheye disc, unlike the training images. No adapter changes the lens. "
            f'For rendered skies, set view="{view}" in adapt.source.train.'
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
