"""Reading a bounded sample of a set, so that a fit's cost does not depend on the set's size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.arrays import check_image
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.io.masks import region_for
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads

MIN_IMAGES = 12
MAX_TRIES = 10  # for each image that is wanted
BURNT_OUT, BLANK_RANGE = 250, 1.5  # levels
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
    """What `keep` takes from each of some randomly chosen images, unless that is None.

    Damaged, blank and burnt-out frames are skipped and named, and others are read in their place.
    """
    chosen = np.random.default_rng(seed).permutation(len(images))[: MAX_TRIES * max_images].tolist()

    def read(index: int) -> tuple[Kept | None, int, str | None]:
        try:
            image = images[index]
        except InputError as error:
            return None, 0, str(error).partition(". ")[0]
        if fault := _exposure_fault(check_image(image)):
            return None, 0, f"{frame_name(images, index)} is {fault}"
        valid = None if region is None else region_for(region, image, f"a {role} image")
        return keep(SampledImage(index, image, valid, np.random.default_rng([index, seed]))), image.size // 3, None

    sample, skipped, decoded, done = list[Kept](), list[str](), 0, 0
    with console.progress(f"Reading the {role}", min(len(chosen), max_images)) as advance:
        while (batch := chosen[done : max_images + len(skipped)]) and not _is_enough(sample, decoded, max_images):
            for kept, pixels, problem in map_in_threads(read, batch, 4):
                sample += [] if kept is None else [kept]
                skipped += [problem] if problem else []
                decoded, done = decoded + pixels, done + 1
                advance()
                if _is_enough(sample, decoded, max_images):
                    break
    if len(skipped) == done:
        raise InputError(f"The {role} has no usable image: {first_few(skipped, 3)}. Check its files.")
    report_skipped(skipped, role)
    return sample


def frame_name(images: Sequence[np.ndarray], index: int) -> str:
    return str(images.frames[index]) if isinstance(images, ImageFiles) else f"image {index}"


def report_skipped(reasons: Sequence[str], role: str) -> None:
    if reasons:
        console.warn(f"Skipping {len(reasons)} of the {role}'s images: {first_few(sorted(reasons), 10)}.")


def _is_enough(sample: Sequence[object], decoded: int, max_images: int) -> bool:
    return decoded > max_images * DECODED_PIXELS_PER_IMAGE and len(sample) >= MIN_IMAGES


def _exposure_fault(image: np.ndarray) -> str | None:
    """The quantiles overlook a clock or a logo, and the means overlook noise."""
    import cv2

    stride = max(1, min(image.shape[:2]) // 256)
    means: np.ndarray = cv2.resize(image[::stride, ::stride].astype(np.float32), (24, 24), interpolation=cv2.INTER_AREA)
    low, high = np.quantile(means.reshape(-1, 3), [0.05, 0.95], axis=0)
    return "burnt out" if low.min() >= BURNT_OUT else "blank" if (high - low).max() < BLANK_RANGE else None
