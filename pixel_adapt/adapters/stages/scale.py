"""A camera of lower resolution."""

import math

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage


class Scale(Stage):
    """Resizes by the level, for the stages that follow. The chain restores the size at its end."""

    name = "scale"
    wording = "resizing by {}"
    limits = (0.01, 2)
    order = 0
    part = "lens"

    def reach(self, position: CropPosition) -> float:
        return math.inf

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        return resized(image, *(max(1, round(side * self.level)) for side in image.shape[:2]))


def resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Down as Detectron2 resizes. Up with a sharper filter, since a network will resize the result again."""
    from PIL import Image

    if image.shape[:2] == (height, width):
        return image
    how = Image.Resampling.BICUBIC if height > len(image) else Image.Resampling.BILINEAR
    return np.array(Image.fromarray(image).resize((width, height), how))
