"""Sets of different resolution. Blur and blocks are measured in pixels, and a network resizes both sets to one size."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.io.arrays import check_image
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.io.settings import Checked, setting

IMAGES = 15
THUMBNAIL_AREA = 0.12
SAME_SIZE = 1.5  # sets that differ by less than this factor are compared pixel for pixel
MIN_SIDE = 64


@dataclass(frozen=True)
class ResolutionSettings(Checked):
    compare: str = setting("frames", choices=("frames", "pixels"))
    """`pixels` is for a set of crops, or a network that sees both sets at their own resolution."""


@dataclass(frozen=True)
class Resolution:
    source: tuple[int, int]
    target: tuple[int, int]
    """Height and width of a typical image."""
    source_scale: float
    target_scale: float
    """The larger set is measured at the size of the smaller."""

    @classmethod
    def of(
        cls, source_images: Sequence[np.ndarray], target_images: Sequence[np.ndarray], settings: ResolutionSettings
    ) -> "Resolution":
        source, target = _typical_size(source_images), _typical_size(target_images)
        ratio = math.sqrt(math.prod(target) / math.prod(source))
        is_measurable = min(min(source) * min(ratio, 1), min(target) * min(1 / ratio, 1)) >= MIN_SIDE
        if settings.compare == "pixels" or 1 / SAME_SIZE < ratio < SAME_SIZE or not is_measurable:
            return cls(source, target, 1, 1)
        return cls(source, target, min(ratio, 1), min(1 / ratio, 1))

    def summary(self) -> dict[str, Any]:
        sizes = {"source_size": self.source, "target_size": self.target}
        scaled = {"target_measured_at": round(self.target_scale, 3)} if self.target_scale != 1 else {}
        return {name: f"{width}×{height}" for name, (height, width) in sizes.items()} | scaled


def is_full_size(sizes: Sequence[tuple[int, ...]]) -> np.ndarray:
    """For each height and width of a set, whether it is more than a thumbnail of the others."""
    areas = np.array([height * width for height, width, *_ in sizes])
    return areas >= THUMBNAIL_AREA * np.quantile(areas, 0.8, method="higher")


def _typical_size(images: Sequence[np.ndarray]) -> tuple[int, int]:
    sizes = []
    for index in np.random.default_rng(0).permutation(len(images))[:IMAGES].tolist():
        if not isinstance(images, ImageFiles):
            sizes.append(check_image(images[index]).shape[:2])
            continue
        with suppress(InputError):  # reading the sample names a damaged file
            sizes.append(images.size(index))
    sizes = sorted(compress(sizes, is_full_size(sizes)), key=math.prod) if sizes else [(1, 1)]
    return sizes[len(sizes) // 2]
