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
from detectron2.utils.file_io import PathManager
from detectron2.utils.registry import Registry

from d2_adapt.augmentation import is_bgr
from d2_adapt.cropping import draw_up_to_crop
from d2_adapt.scenario import training_spec
from pixel_adapt import Adapter
from pixel_adapt.errors import unknown_name
from pixel_adapt.io.image_sets import seed_for_image
from pixel_adapt.io.images import read_image
from pixel_adapt.io.masks import read_mask
from pixel_adapt.loaders.adapter import LoaderAdapter, draw_seed, stays_clean

CLEAN_IMAGE = "clean_image"

MAPPER_REGISTRY = Registry("ADAPT_MAPPER")
MAPPER_REGISTRY.__doc__ = "Classes called as `cls(cfg, is_train)`, named by ADAPT.TRAIN_MAPPER and ADAPT.TEST_MAPPER."


def mapper_class(name: str) -> Any:
    if name not in MAPPER_REGISTRY:
        raise unknown_name("mapper", name, [known for known, _ in MAPPER_REGISTRY])
    return MAPPER_REGISTRY.get(name)


def build_mapper(cfg: CfgNode, is_train: bool) -> DatasetMapper:
    return mapper_class(cfg.ADAPT.TRAIN_MAPPER if is_train else cfg.ADAPT.TEST_MAPPER)(cfg, is_train)


class _AdaptMapper(DatasetMapper):
    """Takes and gives what DatasetMapper does, whose reader clips 16-bit images and cannot be replaced."""

    clean_share = 0.0
    """Of the images that skip the adapter."""
    gives_clean_image = False
    """Whether each sample also has the image without the adapter, under the same geometry."""

    @configurable
    def __init__(self, is_train: bool, *, adapter: str | Adapter, device: str = "auto", **kwargs: Any) -> None:
        super().__init__(is_train, **kwargs)
        self.adapter = LoaderAdapter(adapter, bgr=False, device=device)
        self._is_bgr = is_bgr(self.image_format)

    def seed(self, file_name: str) -> int:
        raise NotImplementedError

    def __call__(self, dataset_dict: dict[str, Any]) -> dict[str, Any]:
        sample = copy.deepcopy(dataset_dict)
        rgb = read_image(path := _local(sample["file_name"]))
        detection_utils.check_image_size(sample, rgb)
        seed = self.seed(sample["file_name"])
        steps, kept = draw_up_to_crop(self.augmentations.augs, rgb.shape)
        adapted = rgb if stays_clean(self.clean_share) else self.adapter(rgb, seed, kept, str(path))
        view = T.AugInput(self._in_format(adapted))
        if "sem_seg_file_name" in sample:
            view.sem_seg = read_mask(_local(sample.pop("sem_seg_file_name")))[0].astype(np.uint8)
        geometry = T.AugmentationList(steps)(view)
        shape = view.image.shape[:2]
        sample["image"] = _as_tensor(view.image)
        if self.gives_clean_image:
            sample[CLEAN_IMAGE] = _as_tensor(geometry.apply_image(self._in_format(rgb)))
        if view.sem_seg is not None:
            sample["sem_seg"] = torch.from_numpy(view.sem_seg.astype(np.int64))
        if self.proposal_topk is not None:
            detection_utils.transform_proposals(sample, shape, geometry, proposal_topk=self.proposal_topk)
        if self.is_train and "annotations" in sample:
            self._transform_annotations(sample, geometry, shape)
        sample.pop("annotations", None)
        return sample

    def _in_format(self, rgb: np.ndarray) -> np.ndarray:
        # A reversed view, as the stock reader gives, makes the resize that follows much slower.
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR) if self._is_bgr else rgb


@MAPPER_REGISTRY.register()
class AdaptTrainMapper(_AdaptMapper):
    """Applies the scenario's adapter, with new noise for each image, epoch, worker and rank."""

    @classmethod
    def from_config(cls, cfg: CfgNode, is_train: bool = True, adapter: str | Adapter | None = None) -> dict[str, Any]:
        """With an `adapter`, the config needs no ADAPT section."""
        own = {"adapter": adapter} if adapter else {"adapter": training_spec(cfg), "device": cfg.ADAPT.DEVICE}
        return super().from_config(cfg, is_train) | own

    def seed(self, file_name: str) -> int:
        return draw_seed()


@MAPPER_REGISTRY.register()
class AdaptTestMapper(_AdaptMapper):
    """Applies the true distortion, if any, seeded by the image's name: all runs are scored on the same pixels."""

    @classmethod
    def from_config(cls, cfg: CfgNode, is_train: bool = False) -> dict[str, Any]:
        return super().from_config(cfg, is_train) | {"adapter": cfg.ADAPT.TARGET.DISTORTION or "identity"}

    def seed(self, file_name: str) -> int:
        return seed_for_image(file_name)


def _as_tensor(image: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(image.transpose(2, 0, 1).copy())


def _local(file_name: str) -> Path:
    return Path(PathManager.get_local_path(file_name) if "://" in str(file_name) else file_name)
