"""The part of `pixel-adapt predict` that is the same in both hosts."""

import argparse
import importlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.record import RECORD_NAME, RunRecord
from pixel_adapt.experiments.runs.stored import file_inside
from pixel_adapt.io.batches import Batch, report_failures
from pixel_adapt.io.digests import file_digest
from pixel_adapt.io.images import read_image, write_png
from pixel_adapt.io.pictures import side_by_side
from pixel_adapt.io.video import all_frames, is_video, rate_and_length, video_writer
from pixel_adapt.loaders.file_pipeline import through_file
from pixel_adapt.runtime import console

MASKS, BASELINE_MASKS, OVERLAYS = "masks", "baseline_masks", "overlays"


@dataclass(frozen=True)
class PredictOptions:
    """Those of `pixel-adapt predict`.

    Attributes:
        min_score: A detection with a lower score is left out.
        match: Shell patterns. Only the files whose names fit one are read.
        pictures: Whether to write overlays.
    """

    min_score: float = 0.5
    match: Sequence[str] = ()
    pictures: bool = True


class Sample(NamedTuple):
    """An image, or one frame of a video."""

    image: np.ndarray
    name: str
    """Its path below the input. A frame's is like `clip.mp4/000012`."""
    inputs: Any
    """What the host's test pipeline makes of it."""


Segment = Callable[[Any, Sample, Path, str], Callable[[], np.ndarray]]
"""Given a model, a sample, and its mask's path and stamp: write the mask, and return a function that draws it."""


class Prediction:
    """One call of `predict`. Making it checks the run's weights and the existing outputs, and writes nothing."""

    def __init__(self, run_dir: Path, record: RunRecord, source: Path, output: Path, options: PredictOptions) -> None:
        self._run_dir, self._output, self._options = run_dir, output, options
        self._captions = {BASELINE_MASKS: "baseline", MASKS: record.scenario}
        recorded = {BASELINE_MASKS: record.baseline_weights, MASKS: record.weights}
        self.weights = {folder: _checked_weights(run_dir, file) for folder, file in recorded.items() if file}
        self.batch = Batch("predict", source, output, patterns=options.match)
        self._video = source if source.is_file() and is_video(source) else None
        if self._video:
            self.masks = [path for to in self.weights for path in (output / to / source.name).glob("[0-9]*.png")]
            self.batch.check_files(dict.fromkeys([*self.masks, self._overlay_video(source)], source))
        else:
            self.masks = [output / to / name for to in self.weights for name in self.batch.names.values()]
            self.batch.check_outputs(output / folder for folder in (*self.weights, OVERLAYS))

    def name_of(self, path: Path) -> str:
        return self.batch.names[path].with_name(path.name).as_posix()

    def run(self, load_model: Callable[[Path], Any], pipeline: Callable[[str], Any], segment: Segment) -> None:
        """Write masks from the run's model and its baseline, and their overlays side by side."""
        with building(self._run_dir):
            models = {folder: load_model(path) for folder, path in self.weights.items()}

        def predict(sample: Sample, mask: Path, stamp: str, show: Callable[[np.ndarray], None]) -> None:
            drawings = {to: segment(model, sample, self._output / to / mask, stamp) for to, model in models.items()}
            if self._options.pictures:
                show(side_by_side({self._captions[to]: draw() for to, draw in drawings.items()}))

        def predict_image(path: Path) -> InputError | None:
            name, stamp = self.batch.names[path], self.batch.origins[path].stamp
            try:
                sample = Sample(read_image(path), self.name_of(path), pipeline(str(path)))
                predict(sample, name, stamp, lambda picture: write_png(self._output / OVERLAYS / name, picture, stamp))
            except InputError as error:
                return error
            return None

        if video := self._video:
            (rate, length), stamp, count = rate_and_length(video), self.batch.origins[video].stamp, 0
            writer: Any = (
                video_writer(self._overlay_video(video), rate, stamp) if self._options.pictures else nullcontext()
            )
            with writer as show:
                for count, frame in enumerate(console.track(all_frames(video), "Predicting", length), 1):
                    name = f"{video.name}/{count - 1:06d}"
                    predict(Sample(frame, name, through_file(pipeline, frame)), Path(f"{name}.png"), stamp, show)
        else:
            count = len(self.batch.names)
            report_failures(console.track(map(predict_image, self.batch.names), "Predicting", count), count)
        console.say(f"The predictions for {count} images are in {self._output}")

    def _overlay_video(self, video: Path) -> Path:
        return self._output / OVERLAYS / f"{video.stem}.mp4"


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
    parser.add_argument("--options", type=json.loads, default={})
    parser.add_argument("paths", nargs="+", type=Path)
    args = parser.parse_args(arguments)
    import_modules(args.modules, "--import")
    predict(*args.paths, options=PredictOptions(**args.options))


def import_modules(names: Sequence[str], origin: str) -> None:
    for name in names:
        try:
            importlib.import_module(name)
        except (ImportError, TypeError, ValueError) as error:
            raise InputError(f"{origin} {name}: {error}. Install it, or put its folder on PYTHONPATH.") from error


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
