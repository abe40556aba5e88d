"""Detecting a codec by compressing again. The error is smallest when the grid and the level match the first time."""

from collections.abc import Callable, Sequence

import numpy as np

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.metrics.image_samples import GRID, ImageSample

IMAGES = 12
SIDE = 128
SHIFT = 3  # odd, so off every block and wavelet grid
LOSS_FLOOR = 0.1  # levels; a blank patch loses nothing either way


class Recompressor:
    """One detailed patch of each of some images, stacked, so that a codec is called once for all."""

    def __init__(self, samples: Sequence[ImageSample]) -> None:
        samples = samples[:IMAGES]
        height, width = (
            min(SIDE, *(sample.crops.pixels[0].shape[axis] - GRID for sample in samples)) for axis in (0, 1)
        )
        patches = [_most_detailed(sample, height + SHIFT, width + SHIFT) for sample in samples]
        self._stacks = [np.vstack([p[at : at + height, at : at + width] for p in patches]) for at in (0, SHIFT)]
        self._count = len(patches)

    def losses(self, codec: Callable[[np.ndarray], np.ndarray], chroma: bool = False) -> np.ndarray:
        """2×images: the mean error on the grid, and off it."""
        weights = RGB_TO_YCC[1:].T if chroma else RGB_TO_YCC[0]
        errors = [np.abs((codec(stack).astype(np.float32) - stack) @ weights) for stack in self._stacks]
        return np.stack([error.reshape(self._count, -1).mean(axis=1) for error in errors]) + LOSS_FLOOR

    def ratios(self, codec: Callable[[np.ndarray], np.ndarray], chroma: bool = False) -> np.ndarray:
        """For each image; about 1 if it was never coded like this."""
        return np.divide(*self.losses(codec, chroma))


def through(stage: Stage) -> Callable[[np.ndarray], np.ndarray]:
    return lambda image: stage(image, 0, CropPosition.whole(image))


def _most_detailed(sample: ImageSample, height: int, width: int) -> np.ndarray:
    patches = [
        crop[top : top + height, left : left + width]
        for crop in sample.crops.pixels
        for top in range(0, crop.shape[0] - height + 1, 3 * GRID)
        for left in range(0, crop.shape[1] - width + 1, 3 * GRID)
    ]
    return max(patches, key=lambda patch: np.abs(np.diff(patch[::4, ::4, 1].astype(int))).clip(max=16).mean())
