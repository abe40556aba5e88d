"""An adapter as a Detectron2 augmentation, for users' own mappers and LazyConfigs."""

import os

import numpy as np
from detectron2.data import transforms as T

from pixel_adapt import Adapter
from pixel_adapt.errors import unknown_name
from pixel_adapt.loaders.adapter import LoaderAdapter, draw_seed


def is_bgr(image_format: str) -> bool:
    if image_format not in ("RGB", "BGR"):
        raise unknown_name("image format", image_format, ("RGB", "BGR"))
    return image_format == "BGR"


class AdaptTransform(T.ColorTransform):
    """One draw of an adapter. Masks, boxes and points pass through untouched."""

    def __init__(self, adapter: LoaderAdapter, seed: int) -> None:
        super().__init__(self._adapt)
        self.adapter, self.seed = adapter, seed

    def _adapt(self, image: np.ndarray) -> np.ndarray:
        return self.adapter(image, self.seed)


class AdaptAugmentation(T.Augmentation):
    """Adapts each image with new noise. Put it first: a resize before it would move a codec's blocks."""

    def __init__(self, adapter: str | os.PathLike[str] | Adapter, image_format: str, device: str = "auto") -> None:
        """`image_format` is the mapper's own, "RGB" or "BGR". `device` is where a generator runs."""
        self.image_format = image_format
        self._loader_adapter = LoaderAdapter(adapter, is_bgr(image_format), device)
        self.adapter = self._loader_adapter.adapter

    def get_transform(self, image: np.ndarray) -> AdaptTransform:
        return AdaptTransform(self._loader_adapter, draw_seed())
