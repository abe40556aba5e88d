"""Pipeline steps: the adapter, and the project's image and mask readers."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmcv import imresize
from mmcv.transforms import BaseTransform
from mmengine.dist import get_rank
from mmseg.registry import TRANSFORMS
from torch.utils.data import get_worker_info

from mmseg_adapt.pipelines import can_fuse
from pixel_adapt import Adapter, InputError
from pixel_adapt.io.class_masks import read_classes
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.image_sets import seed_for_image
from pixel_adapt.io.images import read_image
from pixel_adapt.io.settings import checked_number
from pixel_adapt.loaders.adapter import LoaderAdapter, draw_seed, stays_clean
from pixel_adapt.loaders.windows import window_behind

Results = dict[str, Any]


@TRANSFORMS.register_module()
class PixelAdapt(BaseTransform):
    """Adapts each image with a new draw. Put it right after loading, before any resize or flip.

    Needs `img` (BGR uint8), and `img_path` with `seed_by_name`. Changes `img`.
    """

    def __init__(
        self,
        adapter: str | os.PathLike[str] | Adapter,
        seed_by_name: bool = False,
        device: str = "auto",
        clean_share: float = 0,
    ) -> None:
        """`seed_by_name` is for test sets: every run then sees the same pixels. `device` is where a generator runs.

        `clean_share` of the images skip the adapter.
        """
        self.adapter, self.seed_by_name = LoaderAdapter(adapter, bgr=True, device=device), seed_by_name
        self.clean_share, self._rank = checked_number("clean_share", clean_share, 0, 1), get_rank()

    def transform(self, results: Results) -> Results:
        if not stays_clean(self.clean_share):
            results["img"] = self.adapter(results["img"], self._seed(results), path=results.get("img_path"))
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
class PixelAdaptCrop(PixelAdapt):
    """Gives what PixelAdapt, a resize and RandomCrop give in turn, but adapts only the pixels that the crop keeps.

    Put it after LoadAnnotations. Needs and changes what those three do.
    """

    def __init__(
        self,
        adapter: str | os.PathLike[str] | Adapter,
        crop: dict[str, Any],
        resize: dict[str, Any] | None = None,
        device: str = "auto",
        clean_share: float = 0,
    ) -> None:
        if not can_fuse([step for step in (resize, crop) if step]):
            raise InputError("PixelAdaptCrop takes a RandomCrop, and a Resize, RandomResize or RandomChoiceResize.")
        super().__init__(adapter, False, device, clean_share)
        self.crop, self.resize = TRANSFORMS.build(crop), resize and TRANSFORMS.build(resize)

    def transform(self, results: Results) -> Results:
        frame, seed = results["img"], None if stays_clean(self.clean_share) else self._seed(results)
        if self.resize:
            # One channel stands in for the image, until it is known where the crop falls.
            results = self.resize(results | {"img": np.zeros(frame.shape[:2], np.uint8)})
        size, box = results["img"].shape[:2], self.crop.crop_bbox(results)
        kept = window_behind((slice(*box[:2]), slice(*box[2:])), size, frame.shape)
        image = frame if seed is None else self.adapter(frame, seed, kept, results.get("img_path"))
        if self.resize:
            fixed = getattr(self.resize, "resize", self.resize)
            image = imresize(image, size[::-1], interpolation=fixed.interpolation, backend=fixed.backend)
        results["img"] = image
        results |= {key: self.crop.crop(results[key], box) for key in ("img", *results.get("seg_fields", []))}
        return results | {"img_shape": results["img"].shape[:2]}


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
