"""Dataset mappers that adapt each image at its native resolution, before any other augmentation."""

import copy
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.data import DatasetMapper, detection_utils
from detectron2.data import transforms as T
from detectron2.structures import BitMasks
from detectron2.utils.file_io import PathManager

from d2_adapt.augmentation import is_bgr
from d2_adapt.box_masks import transform_masks
from d2_adapt.config import with_values
from d2_adapt.cropping import draw_up_to_crop
from d2_adapt.mapper_registry import MAPPER_REGISTRY, has_own_call, mapper_class
from d2_adapt.scenario import training_spec
from pixel_adapt import Adapter
from pixel_adapt.io.image_sets import seed_for_image
from pixel_adapt.io.images import read_image
from pixel_adapt.io.masks import read_mask
from pixel_adapt.io.settings import checked_number
from pixel_adapt.loaders.adapter import LoaderAdapter, draw_seed, stays_clean

FROM_TARGET = "from_target"  # marks a record that the camera took, and that needs no adapter


def build_mapper(cfg: CfgNode, is_train: bool) -> DatasetMapper:
    """Build the mapper that ADAPT.TRAIN_MAPPER or ADAPT.TEST_MAPPER names.

    Args:
        cfg: A config with an ADAPT section. If its adapter has to be fitted, pass it through `prepare` first.
        is_train: Whether the mapper is for training.

    Returns:
        A mapper for `build_detection_train_loader` or `build_detection_test_loader`.

    Raises:
        InputError: If the name is not in `MAPPER_REGISTRY`, or the adapter is not fitted yet.

    Example:
        >>> from detectron2.config import get_cfg
        >>> from d2_adapt import add_adapt_config
        >>> cfg = get_cfg()
        >>> add_adapt_config(cfg)
        >>> cfg.ADAPT.ADAPTER = "camera:F"
        >>> type(build_mapper(cfg, is_train=True)).__name__
        'AdaptTrainMapper'
    """
    return mapper_class(cfg.ADAPT.TRAIN_MAPPER if is_train else cfg.ADAPT.TEST_MAPPER)(cfg, is_train)


class _AdaptMapper(DatasetMapper):
    """Takes and gives what DatasetMapper does, whose reader clips 16-bit images and cannot be replaced."""

    @configurable
    def __init__(
        self, is_train: bool, *, adapter: str | Adapter, device: str = "auto", clean_share: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(is_train, **kwargs)
        self.clean_share, self._is_identity = checked_number("clean_share", clean_share, 0, 1), adapter == "identity"
        self.adapter = LoaderAdapter(adapter, bgr=False, device=device)
        self._is_bgr = is_bgr(self.image_format)

    def seed(self, file_name: str) -> int:
        raise NotImplementedError

    def __call__(self, dataset_dict: dict[str, Any]) -> dict[str, Any]:
        sample = copy.deepcopy(dataset_dict)
        rgb = read_image(path := _local(sample["file_name"]))
        detection_utils.check_image_size(sample, rgb)
        # The identity takes no draw, so that such a run repeats the stock trainer's.
        seed = 0 if self._is_identity else self.seed(sample["file_name"])
        steps, kept = draw_up_to_crop(self.augmentations.augs, rgb.shape)
        skips = sample.get(FROM_TARGET) or stays_clean(self.clean_share)
        adapted = rgb if skips else self.adapter(rgb, seed, kept, str(path))
        view = T.AugInput(self._in_format(adapted))
        if "sem_seg_file_name" in sample:
            view.sem_seg = read_mask(_local(sample.pop("sem_seg_file_name")))[0].astype(np.uint8)
        geometry = T.AugmentationList(steps)(view)
        shape = view.image.shape[:2]
        sample["image"] = _as_tensor(view.image)
        if view.sem_seg is not None:
            sample["sem_seg"] = torch.from_numpy(view.sem_seg.astype(np.int64))
        if self.proposal_topk is not None:
            detection_utils.transform_proposals(sample, shape, geometry, proposal_topk=self.proposal_topk)
        if self.is_train and "annotations" in sample:
            self._transform_annotations(sample, geometry, shape)
        sample.pop("annotations", None)
        return sample

    def _transform_annotations(self, sample: dict[str, Any], geometry: T.TransformList, shape: tuple[int, ...]) -> None:
        objects = [item for item in sample["annotations"] if not item.get("iscrowd")]
        # The stock method fails to recompute the boxes of an image without objects.
        if not self.use_instance_mask or (self.instance_mask_format == "polygon" and objects):
            super()._transform_annotations(sample, geometry, shape)
            return
        masks = transform_masks([item.pop("segmentation") for item in objects], geometry, shape)
        for item in objects:
            if not self.use_keypoint:
                item.pop("keypoints", None)
            flips = self.keypoint_hflip_indices
            detection_utils.transform_instance_annotations(item, geometry, shape, keypoint_hflip_indices=flips)
        instances = detection_utils.annotations_to_instances(objects, shape)
        if self.recompute_boxes:
            instances.gt_boxes = masks.get_bounding_boxes()
        if objects:
            # A subclass may change the masks' tensor in place.
            instances.gt_masks = BitMasks(masks.tensor) if has_own_call(type(self)) else masks
        sample["instances"] = detection_utils.filter_empty_instances(instances)

    def _in_format(self, rgb: np.ndarray) -> np.ndarray:
        # A reversed view, as the stock reader gives, makes the resize that follows much slower.
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR) if self._is_bgr else rgb


@MAPPER_REGISTRY.register()
class AdaptTrainMapper(_AdaptMapper):
    """A DatasetMapper that first adapts the image, with new noise for each image, epoch, worker and rank.

    Build it from a config, as `AdaptTrainMapper(cfg)` or `AdaptTrainMapper(cfg, adapter=...)`, or from the arguments
    below. It reads a record's `file_name` and `annotations`, and writes `image` and `instances`. Bit masks are stored
    by their boxes, so `gt_masks.tensor` is a copy. A subclass with a `__call__` of its own gets stock BitMasks.

    Args:
        is_train: Whether to keep the labels.
        adapter: An adapter, its file, or a spec. If you omit it, it comes from the config's scenario.
        device: Where a generator runs: "auto", "workers", or a torch device of the training process.
        clean_share: The share of images that skip the adapter, from 0 to 1. The default recipe has 0.15.
        **kwargs: DatasetMapper's arguments, such as `augmentations` and `image_format`, which is "RGB" or "BGR".

    Example:
        >>> import tempfile
        >>> mapper = AdaptTrainMapper(True, adapter="noise:10", augmentations=[], image_format="BGR")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = cv2.imwrite(f"{folder}/a.png", np.full((16, 32, 3), 128, np.uint8))
        ...     first, second = (mapper({"file_name": f"{folder}/a.png"})["image"] for _ in range(2))
        >>> first.shape, torch.equal(first, second)
        (torch.Size([3, 16, 32]), False)
    """

    @classmethod
    def from_config(cls, cfg: CfgNode, is_train: bool = True, adapter: str | Adapter | None = None) -> dict[str, Any]:
        """With an `adapter`, the config needs no ADAPT section."""
        own = {"adapter": adapter} if adapter else {"adapter": training_spec(cfg), "device": cfg.ADAPT.DEVICE}
        return super().from_config(cfg, is_train) | own

    def seed(self, file_name: str) -> int:
        return draw_seed()


@MAPPER_REGISTRY.register()
class AdaptTestMapper(_AdaptMapper):
    """A DatasetMapper that first distorts the image, seeded by its name, so all runs are scored on the same pixels.

    `AdaptTestMapper(cfg)` applies ADAPT.TARGET.DISTORTION, if that is set. It reads a record's `file_name`, and writes
    `image`, `height` and `width`.

    Args:
        is_train: Whether to keep the labels.
        adapter: The distortion: an adapter, its file, or a spec. "identity" is none.
        device: Where a generator runs: "auto", "workers", or a torch device of this process.
        **kwargs: DatasetMapper's arguments, such as `augmentations` and `image_format`, which is "RGB" or "BGR".

    Example:
        >>> import tempfile
        >>> mapper = AdaptTestMapper(False, adapter="noise:10", augmentations=[], image_format="BGR")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = cv2.imwrite(f"{folder}/a.png", np.full((16, 32, 3), 128, np.uint8))
        ...     first, second = (mapper({"file_name": f"{folder}/a.png"})["image"] for _ in range(2))
        >>> torch.equal(first, second)
        True
    """

    @classmethod
    def from_config(cls, cfg: CfgNode, is_train: bool = False) -> dict[str, Any]:
        # For keypoints, the stock mapper looks up the training set, which a stored run no longer has.
        cfg = cfg if is_train else with_values(cfg, {"MODEL.KEYPOINT_ON": False})
        return super().from_config(cfg, is_train) | {"adapter": cfg.ADAPT.TARGET.DISTORTION or "identity"}

    def seed(self, file_name: str) -> int:
        return seed_for_image(file_name)


def _as_tensor(image: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(image.transpose(2, 0, 1).copy())


def _local(file_name: str) -> Path:
    return Path(PathManager.get_local_path(file_name) if "://" in str(file_name) else file_name)
