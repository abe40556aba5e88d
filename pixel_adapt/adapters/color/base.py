"""Adapters that change colour alone: each chooses a LUT from a thumbnail, and one fast pass applies it."""

from abc import abstractmethod

import numpy as np

from pixel_adapt.adapters.base import Adapter, Window
from pixel_adapt.adapters.color.lut import ColorLut
from pixel_adapt.adapters.color.thumbnail import Thumbnail, thumbnail


class ColorAdapter(Adapter):
    @abstractmethod
    def lut(self, small: Thumbnail, rng: np.random.Generator) -> ColorLut:
        """The change for the image that `small` was taken from."""

    def lut_for(self, image: np.ndarray, seed: int) -> ColorLut:
        return self.lut(thumbnail(image), np.random.default_rng(seed))

    def apply(self, image: np.ndarray, seed: int) -> np.ndarray:
        return self.apply_to_window(image, seed, np.s_[:, :])

    def apply_to_window(self, image: np.ndarray, seed: int, window: Window) -> np.ndarray:
        from pixel_adapt.adapters.color.lut_kernels import apply_lut

        return apply_lut(image, self.lut_for(image, seed), window)
