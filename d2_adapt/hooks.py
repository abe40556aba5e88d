"""Hooks for previews, progress and the run record."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from detectron2.engine import HookBase
from detectron2.structures import BitMasks, Instances, PolygonMasks

from d2_adapt.loader import TrainLoader
from pixel_adapt.io.pictures import save_preview
from pixel_adapt.runtime import console


class PreviewHook(HookBase):
    """Saves the first images of the very batch that the network was fed, with their labels."""

    def __init__(self, loader: TrainLoader, folder: Path, period: int, bgr: bool, count: int = 2) -> None:
        self._loader, self._folder, self._period, self._bgr, self._count = loader, folder, period, bgr, count

    def after_step(self) -> None:
        if self.trainer.iter % self._period:
            return
        for index, sample in enumerate(self._loader.latest[: self._count]):
            pixels = sample["image"].cpu().numpy()[:: -1 if self._bgr else 1].transpose(1, 2, 0).copy()
            labels = _instance_map(sample["instances"]) if "instances" in sample else sample["sem_seg"].numpy()
            save_preview(self._folder, self.trainer.iter, index, pixels, labels)


def _instance_map(instances: Instances) -> np.ndarray:
    masks, labels = getattr(instances, "gt_masks", None), np.zeros(instances.image_size, np.uint16)
    if isinstance(masks, PolygonMasks):
        masks = BitMasks.from_polygon_masks(masks, *labels.shape)
    for number, box in enumerate([] if masks else instances.gt_boxes.tensor.int().tolist(), 1):
        labels[box[1] : box[3], box[0] : box[2]] = number
    for number, mask in enumerate(masks.tensor.numpy() if masks else [], 1):
        labels[mask] = number
    return labels


class ProgressHook(HookBase):
    def __init__(self, title: str) -> None:
        self._title, self._bar = title, ExitStack()

    def before_train(self) -> None:
        bar = console.progress(self._title, self.trainer.max_iter, self.trainer.start_iter)
        self._advance = self._bar.enter_context(bar)

    def after_step(self) -> None:
        self._advance(f"loss {self.trainer.storage.history('total_loss').median(20):.2f}")

    def after_train(self) -> None:
        self._bar.close()


class RunRecordHook(HookBase):
    """Has the record written when training has finished. Detectron2 also calls `after_train` after a crash."""

    def __init__(self, write_record: Callable[[], None]) -> None:
        self._write_record = write_record

    def after_train(self) -> None:
        if self.trainer.iter >= self.trainer.max_iter:
            self._write_record()
