"""`pixel-adapt predict` with a model for skies: from frames to their rows, masks and overlays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.html.page import check_free
from pixel_adapt.experiments.runs.prediction import MASKS, OVERLAYS, InputFrame, Prediction, PredictOptions
from pixel_adapt.experiments.runs.record import RunRecord
from pixel_adapt.experiments.skies.known_frames import read_known_frames
from pixel_adapt.experiments.skies.page import PAGE_NAME, CoverPage
from pixel_adapt.experiments.skies.station import Station
from pixel_adapt.experiments.skies.table import COVER_NAME, CoverTable
from pixel_adapt.io.class_masks import IGNORE, write_classes
from pixel_adapt.io.digests import digest
from pixel_adapt.io.image_sets import THUMBNAIL_FOLDERS
from pixel_adapt.io.masks import scaled_region
from pixel_adapt.io.pictures import class_overlay
from pixel_adapt.metrics.cloud_cover import cloud_numbers, oktas, solid_angle_cover, zenith_angles
from pixel_adapt.metrics.sky_frames import UNFAMILIAR, SkyFrame
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads
from pixel_adapt.version import __version__

UNREADABLE, OTHER_SHAPE = "unreadable", "not the shape of the mask"
THREADS = 8  # frames at once, which bounds memory
Row = dict[str, object]
Panels = dict[str, np.ndarray]
Classify = Callable[[Sequence[Any], SkyFrame], list[np.ndarray]]
"""From models and a frame to each model's class numbers, with IGNORE outside the valid pixels."""


class CoverPrediction:
    """Making it checks the options and the existing outputs, and writes nothing."""

    def __init__(
        self,
        run_dir: Path,
        record: RunRecord,
        source: Path,
        output: Path,
        region: np.ndarray | None,
        options: PredictOptions,
    ) -> None:
        self._station, self._region, self._classes = Station(**options.station), region, record.data["classes"]
        self._model = f"m{record.weights['sha256'][:8]}"  # the letter keeps a spreadsheet from reading a number
        self._known = read_known_frames(run_dir)
        mask = None if region is None else digest(region.tobytes())
        settings = [__version__, record.weights, record.baseline_weights, mask, repr(asdict(self._station))]
        self._job = job = Prediction(run_dir, record, source, output, options, settings, THUMBNAIL_FOLDERS)
        if self._station.frame_interval and not job.video:
            raise InputError("--frame-interval is for a video, and each image has its own time. Leave it out.")
        self._table = CoverTable(output / COVER_NAME, self._classes)
        self._table.check_inputs({job.name_of(path): origin for path, origin in job.batch.origins.items()})
        if options.pictures:
            check_free(output / PAGE_NAME)

    def run(self, load_model: Callable[[Path], Any], classify: Classify) -> None:
        """Measure the frames that are new or have changed."""
        job, pictures = self._job, self._job.options.pictures
        load_models = cache(lambda: job.load(load_model, job.weights if pictures else [MASKS]))
        tasks = ((frame, None if self._is_done(frame) else load_models()) for frame in job.frames())
        page, flags, done_before = CoverPage(job), [], 0

        def work(task: tuple[InputFrame, Mapping[str, Any] | None]) -> tuple[InputFrame, tuple[Row, Panels] | None]:
            frame, models = task
            return frame, None if models is None else self._measure(frame, models, classify)

        try:
            with libraries_on_one_thread(), job.overlays() as show:
                for frame, new in console.track(map_in_threads(work, tasks, THREADS), "Measuring", job.count):
                    if new is None:
                        done_before += 1
                    else:
                        row, panels = new
                        self._table.add(frame.name, row)
                        if pictures:
                            show(frame, panels)
                    flags.append(self._table.row(frame.name).get("flag"))
                    if pictures:
                        page.see(frame, self._table.row(frame.name))
        finally:
            self._table.save()
        if set(flags) == {OTHER_SHAPE}:
            raise InputError("No frame has the shape of the valid-region mask. Draw the mask on one of the frames.")
        if earlier := sum(row.get("model") != self._model for row in self._table.rows.values()):
            console.warn(
                f"{earlier} other rows of {COVER_NAME} come from another model. Its column `model` tells which."
            )
        if pictures:
            page.write(list(self._table.rows.values()))
        counts = [f"{flag}: {flags.count(flag)}" for flag in dict.fromkeys(flags) if flag]
        console.say(
            f"{len(flags) - done_before} new frames, and {done_before} done before. "
            + (f"Without a cover: {'; '.join(counts)}. " if counts else "")
            + f"See {job.output / (PAGE_NAME if pictures else COVER_NAME)}"
        )

    def _is_done(self, frame: InputFrame) -> bool:
        """An overlay video is written whole."""
        job, origin = self._job, self._job.batch.origins[frame.path]
        outputs = [job.output / to / frame.output_name for to in (*job.weights, OVERLAYS)] * job.options.pictures
        return self._table.is_up_to_date(frame.name, origin) and all(
            not job.video and job.batch.is_up_to_date(frame.path, output) for output in outputs
        )

    def _measure(self, frame: InputFrame, models: Mapping[str, Any], classify: Classify) -> tuple[Row, Panels]:
        """Write the frame's masks. Returns its row, and the panels of its overlay."""
        job = self._job
        row = self._station.time_columns(frame.path, frame.number, float(job.rate))
        row |= {"model": self._model, "provenance": job.stamp(frame)}
        sky, flag = read_sky(frame, self._region)
        flag = flag or (UNFAMILIAR if self._known and not self._known.are_like(sky) else None)
        if flag:
            masks = dict.fromkeys(models, np.full(sky.pixels.shape[:2], IGNORE, np.uint8))
        else:
            masks = dict(zip(models, classify(list(models.values()), sky), strict=True))
        row |= {"flag": flag} if flag else self._cover_columns(sky, masks[MASKS])
        panels = {}
        if job.options.pictures:
            image = sky.pixels if flag else sky.brightened()
            for to, labels in masks.items():
                write_classes(job.output / to / frame.output_name, labels, len(self._classes), job.stamp(frame))
                panels[job.captions[to] + (f": {flag}" if flag else "")] = class_overlay(image, labels)
        return row, panels

    def _cover_columns(self, sky: SkyFrame, labels: np.ndarray) -> dict[str, object]:
        counts = np.bincount(labels[sky.valid], minlength=len(self._classes))
        shares = dict(zip(self._table.class_columns, counts[1:] / counts.sum(), strict=False))
        clouds = cloud_numbers(self._classes)
        shares["cloud_cover"] = cover = counts[clouds].sum() / counts.sum()
        row: dict[str, object] = {"valid_pixels": counts.sum()}
        if sky.disc is not None:
            zenith = zenith_angles(sky.disc, self._station.field_of_view)
            is_cloud = np.isin(np.arange(256), clouds)[labels]
            if (by_angle := solid_angle_cover(is_cloud, sky.valid, zenith, self._station.max_zenith)) is not None:
                shares["solid_angle_cover"] = cover = by_angle
                row["max_zenith"] = f"{self._station.max_zenith:g}"
        return row | {key: f"{share:.4f}" for key, share in shares.items()} | {"oktas": oktas(cover)}


def read_sky(frame: InputFrame, region: np.ndarray | None) -> tuple[SkyFrame, str | None]:
    """The frame, and why no model could measure it. An unreadable frame is black."""
    try:
        image = frame.read()
    except InputError:
        return SkyFrame(np.zeros((64, 192, 3), np.uint8)), UNREADABLE
    try:
        sky = SkyFrame(image, None if region is None else scaled_region(region, image, frame.name))
    except InputError:
        return SkyFrame(image), OTHER_SHAPE
    return sky, sky.exposure_fault()
