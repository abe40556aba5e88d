"""Pipeline steps: the adapter, and the project's image and mask readers."""

import os
from pathlib import Path
from typing import Any

import cv2
from mmcv.transforms import BaseTransform
from mmengine.dist import get_rank
from mmseg.registry import TRANSFORMS
from torch.utils.data import get_worker_info

from pixel_adapt import Adapter, InputError
from pixel_adapt.files.class_masks import read_classes
from pixel_adapt.files.digests import seed_for
from pixel_adapt.files.image_sets import seed_for_image
from pixel_adapt.files.images import read_image
from pixel_adapt.loader_adapter import LoaderAdapter, draw_seed

Results = dict[str, Any]


@TRANSFORMS.register_module()
class PixelAdapt(BaseTransform):
    """Adapts each image with a new draw. Put it right after loading, before any resize or flip.

    Needs `img` (BGR uint8), and `img_path` with `seed_by_name`. Changes `img`.
    """

    def __init__(
        self, adapter: str | os.PathLike[str] | Adapter, seed_by_name: bool = False, device: str = "auto"
    ) -> None:
        """`seed_by_name` is for test sets: every run then sees the same pixels. `device` is where a generator runs."""
        self.adapter, self.seed_by_name = LoaderAdapter(adapter, bgr=True, device=device), seed_by_name
        self._rank = get_rank()

    def transform(self, results: Results) -> Results:
        results["img"] = self.adapter(results["img"], self._seed(results))
        return results

    def _seed(self, results: Results) -> int:
        if self.seed_by_name:
            return seed_for_image(results["img_path"])
        # MMEngine seeds a worker alike in every epoch, and all ranks alike when there are no workers.
        worker = get_worker_info()
        return seed_for(draw_seed(), worker and worker.seed, self._rank)

    def __repr__(self) -> str:
        return f"PixelAdapt({self.adapter.adapter.describe()})"


@TRANSFORMS.register_module()
class LoadUprightImage(BaseTransform):
    """Reads as every pixel-adapt command does. Needs `img_path`. Adds `img` (BGR), `img_shape` and `ori_shape`."""

    def transform(self, results: Results) -> Results:
        image = cv2.cvtColor(read_image(Path(results["img_path"])), cv2.COLOR_RGB2BGR)
        return results | {"img": image, "img_shape": image.shape[:2], "ori_shape": image.shape[:2]}


@TRANSFORMS.register_module()
class LoadClassMask(BaseTransform):
    """Needs `seg_map_path`, `label_values` and `seg_fields`. Adds `gt_seg_map`."""

    def transform(self, results: Results) -> Results:
        labels = read_classes(Path(results["seg_map_path"]), results["label_values"])
        if labels.shape != tuple(results.get("ori_shape", labels.shape)):
            raise InputError(
                f"{results['seg_map_path']} has another size than its image. Export it at the image's size."
            )
        return results | {"gt_seg_map": labels, "seg_fields": [*results["seg_fields"], "gt_seg_map"]}
