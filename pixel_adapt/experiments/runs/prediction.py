"""The part of `pixel-adapt predict` that is the same in both hosts."""

import argparse
import importlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.record import RECORD_NAME, RunRecord
from pixel_adapt.experiments.runs.stored import file_inside
from pixel_adapt.io.batches import Batch, report_failures
from pixel_adapt.io.digests import file_digest
from pixel_adapt.io.images import read_image, write_png
from pixel_adapt.io.pictures import side_by_side
from pixel_adapt.runtime import console

MASKS, BASELINE_MASKS, OVERLAYS = "masks", "baseline_masks", "overlays"

Prepare = Callable[[Path, np.ndarray], Any]
"""From an image's path and pixels to what all models need of it."""
Segment = Callable[[Any, Any, np.ndarray, Path, str], np.ndarray]
"""Given a model, a prepared image, its pixels, and its mask's path and stamp: write the mask and return an overlay."""


class Prediction:
    """One call of `predict`. Making it checks the run's weights and the output's images, and writes nothing."""

    def __init__(self, run_dir: Path, record: RunRecord, source: Path, output: Path) -> None:
        self._run_dir, self._output = run_dir, output
        self._captions = {BASELINE_MASKS: "baseline", MASKS: record.scenario}
        recorded = {BASELINE_MASKS: record.baseline_weights, MASKS: record.weights}
        self.weights = {folder: _checked_weights(run_dir, file) for folder, file in recorded.items() if file}
        self.batch = Batch("predict", source, output)
        self.batch.check_outputs(output / folder for folder in (*self.weights, OVERLAYS))

    def run(self, load_model: Callable[[Path], Any], prepare: Prepare, segment: Segment) -> None:
        """Write masks from the run's model and its baseline, and their overlays side by side."""
        with building(self._run_dir):
            models = {folder: load_model(path) for folder, path in self.weights.items()}

        def predict(path: Path) -> InputError | None:
            name, stamp = self.batch.names[path], self.batch.origins[path].stamp
            try:
                image = read_image(path)
                prepared = prepare(path, image)
                panels = {
                    self._captions[to]: segment(model, prepared, image, self._output / to / name, stamp)
                    for to, model in models.items()
                }
            except InputError as error:
                return error
            write_png(self._output / OVERLAYS / name, side_by_side(panels), stamp)
            return None

        count = len(self.batch.names)
        report_failures(console.track(map(predict, self.batch.names), "Predicting", count), count)
        console.say(f"Masks and overlays for {count} images are in {self._output}")


@contextmanager
def building(run_dir: Path) -> Iterator[None]:
    """Around the building of what a run's config describes."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each part of a host has errors of its own
        reason = re.split(r"\. |\n", str(error).strip("'\""))[0]
        raise InputError(
            f"The config in {run_dir} cannot be built ({type(error).__name__}: {reason}). A run's config imports "
            "nothing. If it uses a module that you trust, name that with --import MODULE."
        ) from error


def predict_command(predict: Callable[..., None], arguments: Sequence[str] | None = None) -> None:
    """Call a plugin's `predict` with the paths that `pixel-adapt predict` hands over."""
    parser = argparse.ArgumentParser("predict")
    parser.add_argument("--import", dest="modules", action="append", default=[])
    parser.add_argument("paths", nargs="+", type=Path)
    args = parser.parse_args(arguments)
    for module in args.modules:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError, ValueError) as error:
            raise InputError(f"--import {module}: {error}. Install it, or put its folder on PYTHONPATH.") from error
    predict(*args.paths)


def _checked_weights(run_dir: Path, recorded: dict[str, str]) -> Path:
    # Detectron2 reads a name as a URL, and picks its loader by the suffix.
    if not re.fullmatch(r"[\w.-]+\.pth", recorded["file"]):
        raise InputError(
            f"{run_dir / RECORD_NAME} names the weights {recorded['file']}. Only a .pth file in the run's own folder "
            "is loaded. Get the run's folder again, as training wrote it."
        )
    path = file_inside(run_dir, recorded["file"])
    if file_digest(path) != recorded["sha256"]:
        raise InputError(
            f"{path} is not the file that {RECORD_NAME} records: its SHA-256 digest differs. "
            "Get the run's folder again, as training wrote it."
        )
    return path
