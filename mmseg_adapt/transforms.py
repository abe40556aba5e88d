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
from pixel_adapt.adapters.base import Window
from pixel_adapt.io.arrays import check_image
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
    """Apply an adapter to the image, with new noise in every call. Put it right after the image is loaded.

    Required Keys:

    - img (BGR; uint8, or floats with the same whole values)
    - img_path (only with ``seed_by_name``)

    Modified Keys:

    - img

    Args:
        adapter: An adapter, the path of its file, or a spec such as ``"camera:F"``.
        seed_by_name: Take the noise from the file's name, so that every run sees the same pixels. For test sets.
        device: Where a learned generator runs: ``"workers"``, a torch device of the training process, or ``"auto"``,
            which measures and chooses.
        clean_share: The share of images that skip the adapter, from 0 to 1.

    Raises:
        InputError: If the adapter cannot be loaded, or when called with an image that is not 8-bit color.

    Example:
        >>> transform = TRANSFORMS.build(dict(type="PixelAdapt", adapter="noise:10"))
        >>> image = transform({"img": np.full((32, 32, 3), 128, np.uint8)})["img"]
        >>> image.shape, bool(image.std() > 5)
        ((32, 32, 3), True)
    """

    def __init__(
        self,
        adapter: str | os.PathLike[str] | Adapter,
        seed_by_name: bool = False,
        device: str = "auto",
        clean_share: float = 0,
    ) -> None:
        self.adapter, self.seed_by_name = LoaderAdapter(adapter, bgr=True, device=device), seed_by_name
        self.clean_share, self._rank = checked_number("clean_share", clean_share, 0, 1), get_rank()

    def transform(self, results: Results) -> Results:
        if not stays_clean(self.clean_share):
            results["img"] = self._adapt(results["img"], self._seed(results), None, results.get("img_path"))
        return results

    def _adapt(self, image: np.ndarray, seed: int, kept: Window | None, path: str | None) -> np.ndarray:
        # With to_float32, a reader gives the 8-bit levels as floats.
        if image.dtype.kind == "f" and np.array_equal(levels := image.astype(np.uint8), image):
            return self.adapter(levels, seed, kept, path).astype(image.dtype)
        return self.adapter(check_image(image), seed, kept, path)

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
    """Give the result of PixelAdapt, a resize and RandomCrop, but adapt only the pixels that the crop keeps.

    Put it after LoadAnnotations. H.264, H.265, HEIF and WebP may code the crop on its own. The artifacts are then
    similar, but not identical.

    Required Keys:

    - img (BGR; uint8, or floats with the same whole values)
    - gt_seg_map
    - seg_fields

    Modified Keys:

    - img
    - img_shape
    - gt_seg_map

    Added Keys:

    - scale, scale_factor and keep_ratio (only with ``resize``)

    Args:
        adapter: An adapter, the path of its file, or a spec such as ``"camera:F"``.
        crop: The config of a RandomCrop.
        resize: The config of a Resize, RandomResize or RandomChoiceResize, which comes before the crop.
        device: Where a learned generator runs: ``"workers"``, a torch device of the training process, or ``"auto"``,
            which measures and chooses.
        clean_share: The share of images that skip the adapter, from 0 to 1.

    Raises:
        InputError: If ``crop`` or ``resize`` is another transform, or the adapter cannot be loaded.

    Example:
        >>> transform = PixelAdaptCrop("noise:10", crop=dict(type="RandomCrop", crop_size=(16, 24)))
        >>> image, labels = np.full((64, 64, 3), 128, np.uint8), np.zeros((64, 64), np.uint8)
        >>> results = transform({"img": image, "gt_seg_map": labels, "seg_fields": ["gt_seg_map"]})
        >>> results["img"].shape, results["gt_seg_map"].shape
        ((16, 24, 3), (16, 24))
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
        image = frame if seed is None else self._adapt(frame, seed, kept, results.get("img_path"))
        if self.resize:
            fixed = getattr(self.resize, "resize", self.resize)
            image = imresize(image, size[::-1], interpolation=fixed.interpolation, backend=fixed.backend)
        results["img"] = image
        results |= {key: self.crop.crop(results[key], box) for key in ("img", *results.get("seg_fields", []))}
        return results | {"img_shape": results["img"].shape[:2]}


@TRANSFORMS.register_module()
class RandomExposure(BaseTransform):
    """Multiply the image by a random gain, so that the model does not read the class from the exposure.

    Required Keys:

    - img (uint8, or floats from 0 to 255)

    Modified Keys:

    - img

    Args:
        gains: The lowest and the highest factor on the stored values. Its logarithm is drawn evenly.

    Example:
        >>> RandomExposure(gains=(0.5, 0.5))({"img": np.full((1, 1, 3), 200, np.uint8)})["img"].tolist()
        [[[100, 100, 100]]]
    """

    def __init__(self, gains: tuple[float, float] = (0.5, 1.25)) -> None:
        self.gains = [checked_number("A gain of RandomExposure", gain, 0.01, 100) for gain in gains]

    def transform(self, results: Results) -> Results:
        gain = np.exp(np.random.uniform(*np.log(self.gains)))
        return results | {"img": cv2.convertScaleAbs(results["img"], alpha=gain).astype(results["img"].dtype)}


@TRANSFORMS.register_module()
class LoadUprightImage(BaseTransform):
    """Read an image as every pixel-adapt command does: as 8-bit color, turned by its EXIF orientation.

    Required Keys:

    - img_path

    Added Keys:

    - img (BGR)
    - img_shape
    - ori_shape

    Args:
        to_float32: Give the levels from 0 to 255 as float32, not as uint8.

    Raises:
        InputError: When called with a file that is no image.

    Example:
        >>> import tempfile
        >>> with tempfile.NamedTemporaryFile(suffix=".png") as file:
        ...     _ = cv2.imwrite(file.name, np.full((4, 6), 200, np.uint8))
        ...     LoadUprightImage()({"img_path": file.name})["img"].shape
        (4, 6, 3)
    """

    def __init__(self, to_float32: bool = False) -> None:
        self.to_float32 = to_float32

    def transform(self, results: Results) -> Results:
        image = cv2.cvtColor(read_image(Path(results["img_path"])), cv2.COLOR_RGB2BGR)
        image = image.astype(np.float32) if self.to_float32 else image
        return results | {"img": image, "img_shape": image.shape[:2], "ori_shape": image.shape[:2]}


@TRANSFORMS.register_module()
class LoadClassMask(BaseTransform):
    """Read a mask, and turn its stored values into class numbers.

    Required Keys:

    - seg_map_path
    - label_values (from a stored value to a class number; MaskFolderDataset adds it)
    - seg_fields
    - ori_shape (optional)

    Modified Keys:

    - seg_fields

    Added Keys:

    - gt_seg_map (uint8)

    Raises:
        InputError: When called with a mask that has another value, or another size than its image.

    Example:
        >>> import tempfile
        >>> with tempfile.NamedTemporaryFile(suffix=".png") as file:
        ...     _ = cv2.imwrite(file.name, np.array([[0, 255, 255]], np.uint8))
        ...     sample = {"seg_map_path": file.name, "label_values": {0: 0, 255: 1}, "seg_fields": []}
        ...     LoadClassMask()(sample)["gt_seg_map"].tolist()
        [[0, 1, 1]]
    """

    def transform(self, results: Results) -> Results:
        labels = read_classes(Path(results["seg_map_path"]), results["label_values"])
        if labels.shape != tuple(results.get("ori_shape", labels.shape)):
            raise InputError(
                f"{results['seg_map_path']} has another size than its image. Export it at the image's size."
            )
        return results | {"gt_seg_map": labels, "seg_fields": [*results["seg_fields"], "gt_seg_map"]}
