"""Masks, overlays and cloud cover for new images: the MMSegmentation side of `pixel-adapt predict`."""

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
from pixel_adapt.experiments.runs.prediction import MASKS, OVERLAYS, Prediction, building, predict_command
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.experiments.runs.stored import file_inside
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.images import write_png
from pixel_adapt.io.masks import read_valid_region, region_for
from pixel_adapt.io.pictures import overlay
from pixel_adapt.metrics.cloud_cover import CoverTable, fisheye_circle
from pixel_adapt.runtime import console

CONFIG_NAME = "config.py"
REGION_NAME = "valid_region.png"
COVER_NAME = "cloud_cover.csv"


@no_imports_by_name()
def predict(run_dir: Path, source: Path, output: Path, mask: Path | None = None) -> None:
    """Segment images with a finished run's model and its baseline, and measure their cloud cover.

    Args:
        run_dir: The run's folder. It is read as data.
        source: An image, or a folder of them.
        output: Gets `masks/`, `baseline_masks/`, `overlays/` and `cloud_cover.csv`.
        mask: An image that is black where pixels do not count. By default the run's own, or a fisheye's border.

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
    prediction, cover = Prediction(run_dir, record, source, output), CoverTable(output / COVER_NAME, classes)
    names = prediction.batch.names
    rows = {path: name.with_name(path.name).as_posix() for path, name in names.items()}
    # A row has no stamp, so only the images beside it show which input it came from.
    unproven = [path for path in names if not any((output / to / names[path]).exists() for to in (MASKS, OVERLAYS))]
    if taken := [rows[path] for path in unproven if rows[path] in cover]:
        raise InputError(
            f"{output / COVER_NAME} has rows for {first_few(taken, 3)}, perhaps from other images of those names. "
            "Choose another output folder, or delete those rows."
        )

    def prepare(path: Path, image: np.ndarray) -> tuple[str, np.ndarray, Any]:
        valid = fisheye_circle(image) if region is None else region_for(region, image, str(path))
        return rows[path], valid, pipeline({"img_path": str(path)})

    def segment(
        model: Any, prepared: tuple[str, np.ndarray, Any], image: np.ndarray, mask_path: Path, stamp: str
    ) -> np.ndarray:
        name, valid, sample = prepared
        predicted = model.test_step(pseudo_collate([sample]))[0].pred_sem_seg.data[0]
        labels = np.where(valid, predicted.cpu().numpy(), IGNORE).astype(np.uint8)
        write_png(mask_path, labels, stamp, palette)
        if output / MASKS in mask_path.parents:
            cover.add(name, labels)
        return overlay(image, labels * valid, opacity=0.25)

    try:
        with torch.no_grad():
            prediction.run(lambda weights: load_model(cfg, weights), prepare, segment)
    finally:
        cover.save()


if __name__ == "__main__":
    with console.command(), quiet_host():
        predict_command(predict)
