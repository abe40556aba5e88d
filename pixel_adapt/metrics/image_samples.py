"""What is kept of an image: crops on the frame's block grid, a thumbnail, and what its file says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import cv2
import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.scale import resized
from pixel_adapt.errors import InputError
from pixel_adapt.io.headers import Header
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.io.sampling import SampledImage
from pixel_adapt.metrics.footage import read_footage

MAX_IMAGES = 48
CROP_LIMITS = (256, 128, 64)  # the smaller ones serve where a valid region has no room
RANDOM_PIXELS, PATCH_PIXELS = 4 * 256**2, 6 * 128**2
GRID = 32  # the largest block of any codec; crops start on it, so they keep the frame's blocks
MIN_SIDE = 64
THUMBNAIL_SIDE = 64
COARSE = 8  # at this fraction of its size, an image shows its scene and hardly its camera

Cell = tuple[slice, slice]


@dataclass(frozen=True)
class Crops:
    pixels: list[np.ndarray]
    """RGB, all of one size."""
    positions: list[CropPosition]
    frame: np.ndarray
    """A thumbnail of all the image."""

    def __getitem__(self, part: slice) -> "Crops":
        return Crops(self.pixels[part], self.positions[part], self.frame)


@dataclass(frozen=True)
class ImageSample:
    crops: Crops
    """From random places."""
    patches: Crops
    """From the places that tell most of the camera: detailed and flat ones in turn."""
    thumbnail: np.ndarray
    valid: np.ndarray
    """Both are THUMBNAIL_SIDE square. The thumbnail is black where it is not valid."""
    scene: int = 0
    header: Header | None = None


def sample_images(
    images: Sequence[np.ndarray], role: str, seed: int, region: np.ndarray | None = None, scale: float = 1
) -> list[ImageSample]:
    """Of the images resized by `scale`."""

    def keep(drawn: SampledImage, scene: int) -> ImageSample | None:
        header = images.header(drawn.index) if isinstance(images, ImageFiles) and scale == 1 else None
        sample = sample_image(drawn.image, drawn.region, scale, drawn.rng)
        return sample and replace(sample, scene=scene, header=header)

    if samples := read_footage(images, role, seed, keep, MAX_IMAGES, region):
        return samples
    raise too_small(role)


def count_scenes(samples: Sequence[ImageSample]) -> int:
    return len({sample.scene for sample in samples})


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
        valid = _shrunk(valid, image.shape[1::-1])
    if min(image.shape[:2]) < MIN_SIDE or not (cells := _valid_cells(image, valid, CROP_LIMITS)):
        return None
    random = [cells[index] for index in rng.permutation(len(cells))]
    telling = _most_telling(image, _valid_cells(image, valid, CROP_LIMITS[1:]) or cells, rng)
    size = (THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    shown = np.ones(size, bool) if valid is None else _shrunk(valid, size)
    shown |= not shown.any()
    frame = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    crops, patches = _cut(image, random, RANDOM_PIXELS, frame), _cut(image, telling, PATCH_PIXELS, frame)
    return ImageSample(crops, patches, frame * shown[..., None], shown)


def _valid_cells(image: np.ndarray, valid: np.ndarray | None, limits: Sequence[int]) -> list[Cell]:
    """The largest that cover most of the valid region."""
    cells: list[Cell] = []
    for limit in limits:
        (height, tops), (width, lefts) = _cells(image.shape[0], limit), _cells(image.shape[1], limit)
        cells = [np.s_[top : top + height, left : left + width] for top in tops for left in lefts]
        cells = [cell for cell in cells if valid is None or valid[cell].all()]
        if valid is None or len(cells) * height * width > 0.6 * valid.sum():
            break
    return cells


def _cells(side: int, limit: int) -> tuple[int, range]:
    """The size and starts of equal cells, none longer than `limit`, that cover most of a side."""
    count = -(-side // limit)
    size = max(side // count // GRID * GRID, MIN_SIDE)
    count = side // size
    first = (side - count * size) // (2 * GRID) * GRID
    return size, range(first, first + count * size, size)


def _most_telling(image: np.ndarray, cells: list[Cell], rng: np.random.Generator) -> list[Cell]:
    """In turn the most detailed, the flattest and a random one. They are ranked by their coarse contrast."""
    gray = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(gray, None, None, 1 / COARSE, 1 / COARSE, cv2.INTER_AREA).astype(np.float32)
    contrast = cv2.blur(np.abs(cv2.Laplacian(small, -1)), (3, 3))
    # Clipped areas are flat, but hide the noise.
    low, high = np.quantile(small, [0.3, 0.7])
    flatness = contrast + 100 * ((small < min(low, 30)) | (small > max(high, 225)))
    coarse = [tuple(slice(side.start // COARSE, side.stop // COARSE) for side in cell) for cell in cells]
    detailed = np.argsort([-contrast[cell].mean() for cell in coarse])
    flat = np.argsort([np.sort(flatness[cell], None)[flatness[cell].size // 4] for cell in coarse])
    turns = zip_longest(detailed, flat, rng.permutation(len(cells)))
    return [cells[index] for index in dict.fromkeys(index for turn in turns for index in turn)]


def _cut(image: np.ndarray, cells: list[Cell], pixels: int, frame: np.ndarray) -> Crops:
    cells = cells[: round(pixels / (image[cells[0]].size // 3))]
    positions = [CropPosition(rows.start, columns.start, *image.shape[:2]) for rows, columns in cells]
    return Crops([image[cell].copy() for cell in cells], positions, frame)


def _shrunk(valid: np.ndarray, size: Sequence[int]) -> np.ndarray:
    return cv2.resize(valid.astype(np.uint8) * 255, tuple(size), interpolation=cv2.INTER_AREA) == 255
