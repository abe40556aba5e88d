"""A fixed grid of an image's pixels, from which its colour change is decided."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

SIDE = 32
BLACK = 20  # no channel above this: a fisheye's border or a letterbox, which says nothing of colour
SHADOW = 0.5  # of the median: darker pixels are mostly noise, glare or a lens's rim


@dataclass(frozen=True)
class Thumbnail:
    colors: np.ndarray
    """3×N float32 in [0, 1], row by row."""
    valid: np.ndarray
    labels: np.ndarray | None = None

    @property
    def pixels(self) -> np.ndarray:
        """The valid colours; all of them if the image is black."""
        return self.colors[:, self.valid] if self.valid.any() else self.colors

    @property
    def lit(self) -> np.ndarray:
        """The valid colours outside deep shadow."""
        pixels = self.pixels
        value = np.ascontiguousarray(pixels).max(axis=0)  # many times as fast as in the layout that a mask leaves
        return pixels[:, value >= SHADOW * np.median(value)]


def thumbnail(image: np.ndarray, region: np.ndarray | None = None) -> Thumbnail:
    pixels = np.ascontiguousarray(shrink(image).T)
    valid = pixels.max(axis=0) > BLACK
    return Thumbnail(pixels / np.float32(255), valid if region is None else valid & shrink(region))


def shrink(image: np.ndarray) -> np.ndarray:
    """SIDE² evenly spread pixels. They are picked, not averaged, which would invent colours."""
    return image.reshape(-1, *image.shape[2:]).take(_picked(*image.shape[:2]), axis=0)


@lru_cache(64)
def _picked(height: int, width: int) -> np.ndarray:
    rows, columns = (((np.arange(SIDE) + 0.5) * side / SIDE).astype(int) for side in (height, width))
    return (rows[:, None] * width + columns).ravel()
