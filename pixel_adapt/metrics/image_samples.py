"""What the fit keeps of an image: crops on the frame's block grid, a thumbnail, and what its file says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.processing import resized
from pixel_adapt.errors import InputError
from pixel_adapt.io.headers import Header, read_header
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.io.sampling import SampledImage, read_sample

MAX_IMAGES = 48
CROP_LIMITS = (256, 128, 64)  # the smaller ones serve where a valid region has no room
CROPS_PER_IMAGE = 4
GRID = 32  # the largest block of any codec; crops start on it, so they keep the frame's blocks
MIN_SIDE = 64
THUMBNAIL_SIDE = 64


@dataclass(frozen=True)
class ImageSample:
    crops: list[np.ndarray]
    """RGB, all of one size."""
    positions: list[CropPosition]
    thumbnail: np.ndarray
    """THUMBNAIL_SIDE square, and black outside the valid region."""
    header: Header | None = None


def sample_images(
    images: Sequence[np.ndarray], role: str, seed: int, region: np.ndarray | None = None, scale: float = 1
) -> list[ImageSample]:
    """Of the images resized by `scale`."""
    paths = images.paths if isinstance(images, ImageFiles) and not images.camera and scale == 1 else None

    def keep(drawn: SampledImage) -> ImageSample | None:
        sample = sample_image(drawn.image, drawn.region, scale, drawn.rng)
        return replace(sample, header=read_header(paths[drawn.index])) if sample and paths else sample

    if samples := read_sample(images, role, seed, keep, MAX_IMAGES, region):
        return samples
    raise too_small(role)


def too_small(role: str) -> InputError:
    return InputError(
        f"The {role} images are too small to measure. They need {MIN_SIDE}×{MIN_SIDE} valid pixels or more."
    )


def sample_image(
    image: np.ndarray, valid: np.ndarray | None, scale: float, rng: np.random.Generator
) -> ImageSample | None:
    """None if there is no room for a crop."""
    image = resized(image, *(max(1, round(side * scale)) for side in image.shape[:2]))
    if valid is not None:
        valid = cv2.resize(valid.astype(np.float32), image.shape[1::-1], interpolation=cv2.INTER_AREA) > 0.999
    if min(image.shape[:2]) < MIN_SIDE:
        return None
    for limit in CROP_LIMITS:
        (height, tops), (width, lefts) = _cells(image.shape[0], limit), _cells(image.shape[1], limit)
        cells = [np.s_[top : top + height, left : left + width] for top in tops for left in lefts]
        if cells := [cell for cell in cells if valid is None or valid[cell].all()]:
            count = CROPS_PER_IMAGE * (CROP_LIMITS[0] // limit) ** 2
            cells = [cells[index] for index in rng.permutation(len(cells))[:count]]
            positions = [CropPosition(rows.start, columns.start, *image.shape[:2]) for rows, columns in cells]
            return ImageSample([image[cell].copy() for cell in cells], positions, _thumbnail(image, valid))
    return None


def _cells(side: int, limit: int) -> tuple[int, range]:
    """The size and starts of equal cells, none longer than `limit`, that cover most of a side."""
    count = -(-side // limit)
    size = side // count // GRID * GRID
    first = (side - count * size) // (2 * GRID) * GRID
    return size, range(first, first + count * size, size)


def _thumbnail(image: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    size = (THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    if valid is not None:
        small[cv2.resize(valid.astype(np.float32), size, interpolation=cv2.INTER_AREA) < 0.999] = 0
    return small
