"""Masks, overlays and cloud cover for new images: the MMSegmentation side of `pixel-adapt predict`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate

from mmseg_adapt.config import load_config
from mmseg_adapt.host import quiet_host
from mmseg_adapt.models import load_model
from mmseg_adapt.pipelines import with_our_readers, without_labels
from pixel_adapt.experiments.runs.prediction import MASKS, predict_folder
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.images import write_png
from pixel_adapt.io.masks import read_valid_region, region_for
from pixel_adapt.io.pictures import overlay
from pixel_adapt.metrics.cloud_cover import CoverTable, fisheye_circle
from pixel_adapt.runtime import console

CONFIG_NAME = "config.py"
REGION_NAME = "valid_region.png"


def predict(run_dir: Path, source: Path, output: Path, mask: Path | None = None) -> None:
    record, cfg = read_record(run_dir), load_config(str(run_dir / CONFIG_NAME))
    mask = mask or next(run_dir.glob(REGION_NAME), None)
    region, classes = read_valid_region(mask) if mask else None, record.data["classes"]
    pipeline = Compose(with_our_readers(without_labels(cfg.test_pipeline)))
    # Blue for the first class, and up to white for the others; ignored pixels stay black.
    palette = dict(enumerate(np.linspace((40, 90, 200), (255, 255, 255), len(classes)).astype(int).tolist()))
    cover = CoverTable(output / "cloud_cover.csv", classes)

    def prepare(path: Path, image: np.ndarray) -> tuple[str, np.ndarray, Any]:
        name = path.name if source.is_file() else path.relative_to(source).as_posix()
        valid = fisheye_circle(image) if region is None else region_for(region, image, str(path))
        return name, valid, pipeline({"img_path": str(path)})

    def segment(model: Any, prepared: tuple[str, np.ndarray, Any], image: np.ndarray, mask_path: Path) -> np.ndarray:
        name, valid, sample = prepared
        predicted = model.test_step(pseudo_collate([sample]))[0].pred_sem_seg.data[0]
        labels = np.where(valid, predicted.cpu().numpy(), IGNORE).astype(np.uint8)
        write_png(mask_path, labels, palette=palette)
        if output / MASKS in mask_path.parents:
            cover.add(name, labels)
        return overlay(image, labels * valid, opacity=0.25)

    try:
        with torch.no_grad():
            predict_folder(run_dir, record, source, output, lambda weights: load_model(cfg, weights), prepare, segment)
    finally:
        cover.save()


if __name__ == "__main__":
    with console.command(), quiet_host():
        predict(*map(Path, sys.argv[1:]))
