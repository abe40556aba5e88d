"""Adapters that change colour alone: each decides a look from a thumbnail, and one fast pass applies it."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache

import numpy as np

from pixel_adapt.adapter import Adapter, Window
from pixel_adapt.color.thumbnail import Thumbnail, thumbnail

NODES = 33


@cache
def node_colours() -> np.ndarray:
    """The colours at which a look is tabulated: 3×NODES³, red changing fastest, as in a .cube file."""
    return np.ascontiguousarray(np.indices((NODES,) * 3, np.float32).reshape(3, -1)[::-1]) / np.float32(NODES - 1)


@dataclass(frozen=True)
class Look:
    table: np.ndarray
    """What each of `node_colours` becomes."""
    illumination: np.ndarray | None = None
    """Gains in [0, 2) on a coarse grid, stretched over the frame and applied after the table."""


class ColorAdapter(Adapter):
    @abstractmethod
    def look(self, small: Thumbnail, rng: np.random.Generator) -> Look:
        """The change for the image that `small` was taken from."""

    def look_for(self, image: np.ndarray, seed: int) -> Look:
        return self.look(thumbnail(image), np.random.default_rng(seed))

    def apply(self, image: np.ndarray, seed: int) -> np.ndarray:
        return self.apply_to_window(image, seed, np.s_[:, :])

    def apply_to_window(self, image: np.ndarray, seed: int, window: Window) -> np.ndarray:
        from pixel_adapt.color.lookup import apply_look

        return apply_look(image, self.look_for(image, seed), window)
