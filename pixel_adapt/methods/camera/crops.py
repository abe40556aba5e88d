"""A bounded sample of a set's pixels, so that a fit's cost does not depend on the set's size."""

from collections.abc import Sequence

import numpy as np

from pixel_adapt import console
from pixel_adapt.adapter import check_image
from pixel_adapt.errors import InputError
from pixel_adapt.parallel import map_in_threads

MAX_IMAGES = 48
MIN_IMAGES = 12
MAX_DECODED_PIXELS = 150_000_000
CROP = 256
CROPS_PER_IMAGE = 4
GRID = 16  # JPEG's block with 4:2:0 chroma; crops start on it, so they keep the frame's blocks
MIN_SIDE = 64

Crops = list[np.ndarray]
"""Equally sized RGB crops of one image."""


def sample_crops(images: Sequence[np.ndarray], role: str, seed: int) -> list[Crops]:
    """Crops of randomly chosen images. Fewer images are read when they are large."""
    chosen = np.random.default_rng(seed).permutation(len(images))[:MAX_IMAGES]

    def read(index: int) -> tuple[Crops, int]:
        image = check_image(images[index])
        return _crop(image, np.random.default_rng([index, seed])), image.shape[0] * image.shape[1]

    sample, decoded = [], 0
    for crops, pixels in console.track(map_in_threads(read, map(int, chosen), 4), f"Reading the {role}", len(chosen)):
        sample += [crops] if crops else []
        decoded += pixels
        if decoded > MAX_DECODED_PIXELS and len(sample) >= MIN_IMAGES:
            break
    if not sample:
        raise InputError(f"The {role} images are too small to measure. Use images of {MIN_SIDE}×{MIN_SIDE} or more.")
    return sample


def _crop(image: np.ndarray, rng: np.random.Generator) -> Crops:
    if min(image.shape[:2]) < MIN_SIDE:
        return []
    (height, tops), (width, lefts) = _cells(image.shape[0]), _cells(image.shape[1])
    corners = rng.permutation([(top, left) for top in tops for left in lefts])[:CROPS_PER_IMAGE]
    return [image[top : top + height, left : left + width].copy() for top, left in corners]


def _cells(side: int) -> tuple[int, range]:
    """The size and starts of equal cells, none longer than CROP, that cover most of a side."""
    count = -(-side // CROP)
    size = side // count // GRID * GRID
    return size, range(0, count * size, size)
