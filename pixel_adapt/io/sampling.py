"""Reading a bounded sample of a set, so that a fit's cost does not depend on the set's size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pixel_adapt.io.arrays import check_image
from pixel_adapt.io.masks import region_for
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads

MIN_IMAGES = 12
DECODED_PIXELS_PER_IMAGE = 3_000_000  # on average; fewer images are read when they are larger

Kept = TypeVar("Kept")


@dataclass(frozen=True)
class SampledImage:
    index: int
    image: np.ndarray
    region: np.ndarray | None
    rng: np.random.Generator


@libraries_on_one_thread()
def read_sample(
    images: Sequence[np.ndarray],
    role: str,
    seed: int,
    keep: Callable[[SampledImage], Kept | None],
    max_images: int,
    region: np.ndarray | None = None,
) -> list[Kept]:
    """What `keep` takes from each of some randomly chosen images, unless that is None."""
    chosen = np.random.default_rng(seed).permutation(len(images))[:max_images].tolist()

    def read(index: int) -> tuple[Kept | None, int]:
        image = check_image(images[index])
        valid = None if region is None else region_for(region, image, f"a {role} image")
        return keep(SampledImage(index, image, valid, np.random.default_rng([index, seed]))), image.size // 3

    sample, decoded = list[Kept](), 0
    for kept, pixels in console.track(map_in_threads(read, chosen, 4), f"Reading the {role}", len(chosen)):
        sample += [] if kept is None else [kept]
        decoded += pixels
        if decoded > max_images * DECODED_PIXELS_PER_IMAGE and len(sample) >= MIN_IMAGES:
            break
    return sample
