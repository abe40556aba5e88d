"""A finished run's model, read as data. Use it under `no_imports_by_name`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate

from mmseg_adapt.models import load_model
from mmseg_adapt.pipelines import with_our_readers, without_labels
from mmseg_adapt.stored_config import read_stored_config
from pixel_adapt.experiments.runs.prediction import building
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.experiments.runs.stored import file_inside
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.masks import read_valid_region
from pixel_adapt.loaders.file_pipeline import through_file
from pixel_adapt.metrics.sky_frames import SkyFrame

CONFIG_NAME = "config.py"
REGION_NAME = "valid_region.png"


class StoredRun:
    def __init__(self, run_dir: Path, mask: Path | None) -> None:
        self.record, self._cfg = read_record(run_dir), read_stored_config(file_inside(run_dir, CONFIG_NAME))
        if not mask and (run_dir / REGION_NAME).exists():
            mask = file_inside(run_dir, REGION_NAME)
        self.region, self.classes = read_valid_region(mask) if mask else None, self.record.data["classes"]
        with building(run_dir):
            self._pipeline = Compose(with_our_readers(without_labels(self._cfg.test_pipeline)))

    def load_model(self, weights: Path) -> Any:
        return load_model(self._cfg, weights)

    def inputs(self, path: str) -> Any:
        return self._pipeline({"img_path": path})

    @torch.no_grad()
    def labels(self, model: Any, inputs: Any) -> np.ndarray:
        return model.test_step(pseudo_collate([inputs]))[0].pred_sem_seg.data[0].cpu().numpy().astype(np.uint8)

    def classify(self, models: Sequence[Any], sky: SkyFrame) -> list[np.ndarray]:
        """Each model's class numbers, with IGNORE outside the valid pixels."""
        inputs = through_file(self.inputs, sky.brightened())
        # For SkySegmentor. A dark frame has had its gain, and a bright one has not.
        inputs["data_samples"].set_metainfo({"sky_region": sky.valid, "sky_gain": min(sky.gain, 1)})
        return [np.where(sky.valid, self.labels(model, inputs), IGNORE) for model in models]
