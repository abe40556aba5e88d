"""Masks, overlays and cloud cover for new images: the MMSegmentation side of `pixel-adapt predict`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate

from mmseg_adapt.host import quiet_host
from mmseg_adapt.models import load_model
from mmseg_adapt.pipelines import with_our_readers, without_labels
from mmseg_adapt.stored_config import no_imports_by_name, read_stored_config
from pixel_adapt.errors import InputError, first_few
from pixel_adapt.experiments.runs.prediction import (
    MASKS,
    OVERLAYS,
    Prediction,
    PredictOptions,
    Sample,
    building,
    predict_command,
)
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.experiments.runs.stored import file_inside
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.images import write_png
from pixel_adapt.io.masks import read_valid_region, region_for
from pixel_adapt.io.pictures import overlay
from pixel_adapt.metrics.cloud_cover import CoverTable, are_clouds, fisheye_circle
from pixel_adapt.runtime import console

CONFIG_NAME = "config.py"
REGION_NAME = "valid_region.png"
COVER_NAME = "cloud_cover.csv"


@no_imports_by_name()
def predict(
    run_dir: Path, source: Path, output: Path, mask: Path | None = None, options: PredictOptions | None = None
) -> None:
    """Segment images with a finished run's model and its baseline, and measure the cloud cover of skies.

    Args:
        run_dir: The run's folder. It is read as data.
        source: An image, a folder of them, or a video.
        output: Gets `masks/`, `baseline_masks/`, `overlays/` and, if a class is a cloud, `cloud_cover.csv`.
        mask: An image that is black where pixels do not count. By default the run's own, or a sky fisheye's border.
        options: Which files to read, and whether to draw.

    Raises:
        InputError: If the run is damaged, an output would replace another file, or an image cannot be read.
    """
    record, cfg = read_record(run_dir), read_stored_config(file_inside(run_dir, CONFIG_NAME))
    if not mask and (run_dir / REGION_NAME).exists():
        mask = file_inside(run_dir, REGION_NAME)
    region, classes = read_valid_region(mask) if mask else None, record.data["classes"]
    with building(run_dir):
        pipeline = Compose(with_our_readers(without_labels(cfg.test_pipeline)))
    # Blue for the first class, and up to white for the others; ignored pixels stay black.
    palette = dict(enumerate(np.linspace((40, 90, 200), (255, 255, 255), len(classes)).astype(int).tolist()))
    prediction = Prediction(run_dir, record, source, output, options or PredictOptions())
    cover = _cover_table(prediction, output, classes) if are_clouds(classes) else None

    def segment(model: Any, sample: Sample, mask_path: Path, stamp: str) -> Callable[[], np.ndarray]:
        if region is not None:
            valid = region_for(region, sample.image, sample.name)
        else:
            valid = fisheye_circle(sample.image) if cover else np.ones(sample.image.shape[:2], bool)
        predicted = model.test_step(pseudo_collate([sample.inputs]))[0].pred_sem_seg.data[0]
        labels = np.where(valid, predicted.cpu().numpy(), IGNORE).astype(np.uint8)
        write_png(mask_path, labels, stamp, palette)
        if cover and output / MASKS in mask_path.parents:
            cover.add(sample.name, labels)
        return lambda: overlay(sample.image, labels * valid, opacity=0.25)

    try:
        with torch.no_grad():
            prediction.run(lambda file: load_model(cfg, file), lambda path: pipeline({"img_path": path}), segment)
    finally:
        if cover:
            cover.save()


def _cover_table(prediction: Prediction, output: Path, classes: list[str]) -> CoverTable:
    cover, names = CoverTable(output / COVER_NAME, classes), prediction.batch.names
    # A row has no stamp, so only the images beside it show which input it came from.
    unproven = [path for path in names if not any((output / to / names[path]).exists() for to in (MASKS, OVERLAYS))]
    if taken := [name for name in map(prediction.name_of, unproven) if name in cover]:
        raise InputError(
            f"{output / COVER_NAME} has rows for {first_few(taken, 3)}, perhaps from other images of those names. "
            "Choose another output folder, or delete those rows."
        )
    return cover


if __name__ == "__main__":
    with console.command(), quiet_host():
        predict_command(predict)
