"""MMSegmentation's training pipeline, as one loader worker runs it."""

from typing import Any

import numpy as np
from mmengine.dataset import Compose
from mmengine.registry import init_default_scope

from benchmarks.speed.loaders import compare_loaders
from benchmarks.speed.material import SIZES, Material
from mmseg_adapt.pipelines import with_our_readers, with_training_adapter
from pixel_adapt import Adapter
from pixel_adapt.experiments.runs.recipe import DEFAULT


def run(material: Material) -> None:
    init_default_scope("mmseg")
    labels = {
        size: material.save(f"labels {size}", [(material.label_map(size) % 19).astype(np.uint8)]) for size in SIZES
    }

    values = {number: number for number in range(19)}

    def loader(size: str, crops: bool, adapter: Adapter | None, recipe: bool) -> Any:
        height, width = SIZES[size]
        # The stock Cityscapes pipeline, in proportion, without its costly colour jitter
        cropping = [
            {"type": "RandomResize", "scale": (width, height), "ratio_range": (0.5, 2.0), "keep_ratio": True},
            {"type": "RandomCrop", "crop_size": (height // 2, width // 2), "cat_max_ratio": 0.75},
        ]
        steps = [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations"}, *(cropping if crops else [])]
        steps += [{"type": "RandomFlip", "prob": 0.5}, {"type": "PackSegInputs"}]
        steps = with_our_readers(steps) if recipe else steps  # as the tool does
        pipeline = Compose(
            with_training_adapter(steps, adapter, clean_share=DEFAULT.clean_share * recipe) if adapter else steps
        )
        paths = {"img_path": str(material.frame_file(size)), "seg_map_path": str(labels[size] / "0.png")}
        return lambda _: pipeline(paths | {"reduce_zero_label": False, "seg_fields": [], "label_values": values})

    compare_loaders("MMSegmentation's pipeline", material, loader)
