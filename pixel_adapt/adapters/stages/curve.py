"""Stages that are a lookup table for each channel."""

from abc import abstractmethod
from functools import lru_cache

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage


class Curve(Stage):
    is_tone = True
    cost = 1

    @abstractmethod
    def curve(self, values: np.ndarray) -> np.ndarray:
        """From N×3 values in [0, 1]."""

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        import cv2

        return cv2.LUT(image, _table(self))


@lru_cache(1024)  # for a thumbnail, the table takes longer than its use
def _table(stage: Curve) -> np.ndarray:
    curves = stage.curve(np.arange(256)[:, None].repeat(3, axis=1) / 255)
    table = np.rint(curves.clip(0, 1) * 255).astype(np.uint8)
    # OpenCV is twice as fast with one table for all channels.
    return table[:, 0].copy() if (table == table[:, :1]).all() else table[None]
