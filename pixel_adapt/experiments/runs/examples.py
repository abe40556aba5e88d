"""What a run keeps for a report's pictures: a few images of the target, predictions on them, and their PSNR."""

import logging
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.loading import load
from pixel_adapt.adapters.stages.scale import resized
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.plan import Plan, evenly_spaced
from pixel_adapt.experiments.runs.prediction import OVERLAYS
from pixel_adapt.io.image_sets import ImageFiles, seed_for_image
from pixel_adapt.io.images import read_image, write_png
from pixel_adapt.io.pictures import side_by_side
from pixel_adapt.io.sampling import read_sample
from pixel_adapt.runtime import console

EXAMPLES, CROPS_NAME = "examples", "crops.png"
KEPT_IMAGES, MEASURED_IMAGES = 2, 8
EXAMPLE_NAMES = [f"{EXAMPLES}/{number}.png" for number in range(KEPT_IMAGES)]
PREDICTION_NAMES = [f"predictions_{number}.png" for number in range(KEPT_IMAGES)]
CROP_SIDE, ZOOM = 80, 3
MAX_WIDTH = 1100  # of a report's page


def save_examples(folder: Path, plan: Plan[Any], adapter: Adapter | None, footage: ImageFiles) -> dict[str, Any]:
    """Of the target's test set, or else of its footage. Returns figures for the run's record."""
    for name in (CROPS_NAME, *EXAMPLE_NAMES, *PREDICTION_NAMES):
        (folder / name).unlink(missing_ok=True)
    test, errors = plan.tests.get("target"), []
    if test and test.distortion:
        camera, paths = load(test.distortion), evenly_spaced(test.dataset.paths, MEASURED_IMAGES)
        source, examples = read_image(paths[0]), list[np.ndarray]()
        for path, clean in zip(paths, ImageFiles(paths), strict=True):
            errors.append(cv2.PSNR(clean, taken := camera(clean, seed_for_image(path))))
            examples = [*examples, taken][:KEPT_IMAGES]
    elif test:
        source, examples = None, list(ImageFiles(evenly_spaced(test.dataset.paths, MEASURED_IMAGES)[:KEPT_IMAGES]))
    else:
        source, examples = None, _some(footage, KEPT_IMAGES)
    for name, example in zip(EXAMPLE_NAMES, examples, strict=False):
        write_png(folder / name, example)
    for clean in [source] if source is not None else _some(ImageFiles(plan.source.paths), len(examples[:1])):
        panels = {"source": _crop(clean, clean), "target": _crop(examples[0], clean if errors else examples[0])}
        panels |= {"adapted source": _crop(adapter(clean, 0), clean)} if adapter else {}
        write_png(folder / CROPS_NAME, side_by_side(panels))
    return {"psnr": round(float(np.mean(errors)), 2), "psnr_images": len(errors)} if errors else {}


def _some(images: ImageFiles, count: int) -> list[np.ndarray]:
    """Damaged and blank frames are passed over."""
    with suppress(InputError):
        return read_sample(images, "footage", 0, lambda sample: sample.image, count) if images and count else []
    return []


def save_predictions(folder: Path, predict: Callable[[Path, Path, Path], None]) -> None:
    """The finished run's overlays on its examples, so that a report needs no host."""
    if not (folder / EXAMPLE_NAMES[0]).exists():
        return
    try:
        with tempfile.TemporaryDirectory() as output, console.silenced():
            predict(folder, folder / EXAMPLES, Path(output))
            for name, path in zip(PREDICTION_NAMES, sorted(Path(output, OVERLAYS).glob("*.png")), strict=False):
                write_png(folder / name, _narrow(read_image(path)))
    except Exception as error:  # no picture is worth a finished training
        logging.getLogger(__name__).exception("No example predictions")
        console.say(f"The run is complete, but a report will show none of its predictions: {error}")


def _narrow(picture: np.ndarray) -> np.ndarray:
    scale = min(1, MAX_WIDTH / picture.shape[1])
    return resized(picture, *(max(1, round(side * scale)) for side in picture.shape[:2]))


def _crop(image: np.ndarray, chosen_by: np.ndarray) -> np.ndarray:
    """Where there is most to see, enlarged."""
    tops, lefts = (range(0, max(side - CROP_SIDE, 0) + 1, CROP_SIDE) for side in image.shape[:2])
    windows = [np.s_[top : top + CROP_SIDE, left : left + CROP_SIDE] for top in tops for left in lefts]
    window = max(windows, key=lambda window: np.abs(np.diff(chosen_by[window][::4, ::4].astype(int), axis=1)).sum())
    return image[window].repeat(ZOOM, 0).repeat(ZOOM, 1)
