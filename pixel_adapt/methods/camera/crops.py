"""Crops at native resolution, on the frame's block grid."""

from collections.abc import Sequence

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.methods.sampling import Drawn, read_sample

MAX_IMAGES = 48
CROP_LIMITS = (256, 128, 64)  # the smaller ones serve where a valid region has no room
CROPS_PER_IMAGE = 4
GRID = 16  # JPEG's block with 4:2:0 chroma; crops start on it, so they keep the frame's blocks
MIN_SIDE = 64

Crops = list[np.ndarray]
"""Equally sized RGB crops of one image."""


def sample_crops(images: Sequence[np.ndarray], role: str, seed: int, region: np.ndarray | None = None) -> list[Crops]:
    if sample := read_sample(images, role, seed, _crop, MAX_IMAGES, region):
        return sample
    raise InputError(
        f"The {role} images are too small to measure. They need {MIN_SIDE}×{MIN_SIDE} valid pixels or more."
    )


def _crop(drawn: Drawn) -> Crops | None:
    image = drawn.image
    if min(image.shape[:2]) < MIN_SIDE:
        return None
    for limit in CROP_LIMITS:
        (height, tops), (width, lefts) = _cells(image.shape[0], limit), _cells(image.shape[1], limit)
        cells = [np.s_[top : top + height, left : left + width] for top in tops for left in lefts]
        if cells := [cell for cell in cells if drawn.region is None or drawn.region[cell].all()]:
            count = CROPS_PER_IMAGE * (CROP_LIMITS[0] // limit) ** 2
            return [image[cells[index]].copy() for index in drawn.rng.permutation(len(cells))[:count]]
    return None


def _cells(side: int, limit: int) -> tuple[int, range]:
    """The size and starts of equal cells, none longer than `limit`, that cover most of a side."""
    count = -(-side // limit)
    size = side // count // GRID * GRID
    return size, range(0, count * size, size)
