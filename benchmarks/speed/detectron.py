"""Detectron2's training mapper, as one loader worker runs it."""

from typing import Any

from detectron2.data import DatasetMapper
from detectron2.data import transforms as T

from benchmarks.speed.loaders import compare_loaders
from benchmarks.speed.material import SIZES, Material
from d2_adapt import AdaptTrainMapper
from pixel_adapt import Adapter
from pixel_adapt.experiments.runs.recipe import DEFAULT


def run(material: Material) -> None:
    def loader(size: str, crops: bool, adapter: Adapter | None, recipe: bool) -> Any:
        height, width = SIZES[size]
        side = min(height, 1024)
        # The stock Cityscapes sizes, in proportion
        steps = [T.ResizeShortestEdge((side * 800 // 1024, side), 2048, "range"), T.RandomFlip()]
        steps = [T.RandomCrop("relative", (0.5, 0.5)), *steps] if crops else steps
        options = {"is_train": True, "augmentations": steps, "image_format": "BGR"}
        mapper = AdaptTrainMapper(adapter=adapter, **options) if adapter else DatasetMapper(**options)
        mapper.clean_share = DEFAULT.clean_share * recipe
        record = {"file_name": str(material.frame_file(size)), "height": height, "width": width}
        return lambda _: mapper(record)

    compare_loaders("Detectron2's mapper", material, loader)
