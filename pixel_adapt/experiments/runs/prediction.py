"""The part of `pixel-adapt predict` that is the same in both hosts."""

import argparse
import importlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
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
        pictures: Whether to write overlays. Without them, a model for skies writes only its table.
        station: For skies: the arguments of `Station`.
    """

    min_score: float = 0.5
    match: Sequence[str] = ()
    pictures: bool = True
    station: Mapping[str, Any] = field(default_factory=dict)


class InputFrame(NamedTuple):
    """An image, or one frame of a video."""

    path: Path
    number: int | None
    """In its video."""
    name: str
    """Its path below the input. A video's frame has one like `clip.mp4/000012`."""
    output_name: Path
    read: Callable[[], np.ndarray]


class Sample(NamedTuple):
    image: np.ndarray
    name: str
    inputs: Any
    """What the host's test pipeline makes of the image."""


Segment = Callable[[Any, Sample, Path, str], Callable[[], np.ndarray]]
"""Given a model, a sample, and its mask's path and stamp: write the mask, and return a function that draws it."""


class Prediction:
    """One call of `predict`. Making it checks the run's weights and the existing outputs, and writes nothing."""

    def __init__(
        self,
        run_dir: Path,
        record: RunRecord,
        source: Path,
        output: Path,
        options: PredictOptions,
        settings: object = None,
        skipped_folders: Collection[str] = (),
    ) -> None:
        self._run_dir, self.output, self.options = run_dir, output, options
        self.captions = {BASELINE_MASKS: "baseline", MASKS: record.scenario}
        recorded = {BASELINE_MASKS: record.baseline_weights, MASKS: record.weights}
        self.weights = {folder: checked_weights(run_dir, file) for folder, file in recorded.items() if file}
        self.batch = Batch("predict", source, output, settings, options.match, skipped_folders)
        self.video = source if source.is_file() and is_video(source) else None
        self.rate, self.count = rate_and_length(source) if self.video else (Fraction(1), len(self.batch.names))
        if self.video:
            self.masks = [path for to in self.weights for path in (output / to / source.name).glob("[0-9]*.png")]
            self.batch.check_files(dict.fromkeys([*self.masks, self._overlay_video(source)], source))
        else:
            self.masks = [output / to / name for to in self.weights for name in self.batch.names.values()]
            self.batch.check_outputs(output / folder for folder in (*self.weights, OVERLAYS))

    def name_of(self, path: Path) -> str:
        return self.batch.names[path].with_name(path.name).as_posix()

    def stamp(self, frame: InputFrame) -> str:
        return self.batch.origins[frame.path].stamp

    def frames(self) -> Iterator[InputFrame]:
        if not self.video:
            for path, name in self.batch.names.items():
                yield InputFrame(path, None, self.name_of(path), name, partial(read_image, path))
            return
        for number, pixels in enumerate(all_frames(self.video)):
            frame_name = f"{self.video.name}/{number:06d}"
            yield InputFrame(self.video, number, frame_name, Path(f"{frame_name}.png"), pixels.view)

    def load(self, load_model: Callable[[Path], Any], folders: Iterable[str]) -> dict[str, Any]:
        """The models whose masks go to these folders."""
        with building(self._run_dir):
            return {folder: load_model(self.weights[folder]) for folder in folders}

    @contextmanager
    def overlays(self) -> Iterator[Callable[[InputFrame, Mapping[str, np.ndarray]], None]]:
        """Yield a function that writes a frame's captioned pictures side by side."""
        if self.video and self.options.pictures:
            with video_writer(self._overlay_video(self.video), self.rate, self.batch.origins[self.video].stamp) as add:
                yield lambda _, panels: add(side_by_side(panels))
        else:
            folder = self.output / OVERLAYS
            yield lambda frame, panels: write_png(folder / frame.output_name, side_by_side(panels), self.stamp(frame))

    def run(self, load_model: Callable[[Path], Any], pipeline: Callable[[str], Any], segment: Segment) -> None:
        """Write masks from the run's model and its baseline, and their overlays."""
        models = self.load(load_model, self.weights)

        def predict(frame: InputFrame) -> InputError | None:
            try:
                image = frame.read()
                sample = Sample(
                    image, frame.name, through_file(pipeline, image) if self.video else pipeline(str(frame.path))
                )
                drawings = {
                    self.captions[to]: segment(model, sample, self.output / to / frame.output_name, self.stamp(frame))
                    for to, model in models.items()
                }
            except InputError as error:
                if self.video:  # its next frames would fail alike
                    raise
                return error
            if self.options.pictures:
                show(frame, {caption: draw() for caption, draw in drawings.items()})
            return None

        with self.overlays() as show:
            outcomes = list(console.track(map(predict, self.frames()), "Predicting", self.count))
        report_failures(outcomes, len(outcomes))
        console.say(f"The predictions for {len(outcomes)} images are in {self.output}")

    def _overlay_video(self, video: Path) -> Path:
        return self.output / OVERLAYS / f"{video.stem}.mp4"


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
    paths, options = host_arguments(arguments)
    predict(*paths, options=PredictOptions(**options))


def host_arguments(arguments: Sequence[str] | None = None) -> tuple[list[Path], dict[str, Any]]:
    """The paths and options that a command hands to a plugin. The modules that it names are imported."""
    parser = argparse.ArgumentParser("predict")
    parser.add_argument("--import", dest="modules", action="append", default=[])
    parser.add_argument("--options", type=json.loads, default={})
    parser.add_argument("paths", nargs="+", type=Path)
    args = parser.parse_args(arguments)
    import_modules(args.modules, "--import")
    return args.paths, args.options


def import_modules(names: Sequence[str], origin: str) -> None:
    for name in names:
        try:
            importlib.import_module(name)
        except (ImportError, TypeError, ValueError) as error:
            raise InputError(f"{origin} {name}: {error}. Install it, or put its folder on PYTHONPATH.") from error


def checked_weights(run_dir: Path, recorded: dict[str, str]) -> Path:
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
