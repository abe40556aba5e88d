"""Adapters that change colour alone: each chooses a LUT from a thumbnail, and one fast pass applies it."""

from abc import abstractmethod

import numpy as np

from pixel_adapt.adapters.base import Adapter, Window
from pixel_adapt.adapters.color.lut import NODES, ColorLut, node_colors
from pixel_adapt.adapters.color.thumbnail import Thumbnail, thumbnail

# Up to this many values, the whole table costs more than finding the tenth of it that an image needs.
SMALL_IMAGE = 40 * NODES**3


class ColorAdapter(Adapter):
    @abstractmethod
    def lut(self, small: Thumbnail, rng: np.random.Generator, colors: np.ndarray) -> ColorLut:
        """The change for the image that `small` was taken from, tabulated at these 3×N `colors`."""

    def lut_for(self, image: np.ndarray, seed: int) -> ColorLut:
        return self.lut(thumbnail(image), np.random.default_rng(seed), node_colors())

    def apply(self, image: np.ndarray, seed: int) -> np.ndarray:
        return self.apply_to_window(image, seed, np.s_[:, :])

    def apply_to_window(self, image: np.ndarray, seed: int, window: Window) -> np.ndarray:
        return self._recolor(image, window, thumbnail(image), np.random.default_rng(seed))

    def _recolor(self, image: np.ndarray, window: Window, small: Thumbnail, rng: np.random.Generator) -> np.ndarray:
        from pixel_adapt.adapters.color.lut_kernels import apply_lut, used_nodes

        if image[window].size > SMALL_IMAGE:
            return apply_lut(image, self.lut(small, rng, node_colors()), window)
        nodes = used_nodes(np.ascontiguousarray(image[window]).reshape(-1))
        lut = self.lut(small, rng, node_colors().take(nodes, axis=1))
        return apply_lut(image, lut, window, nodes)
