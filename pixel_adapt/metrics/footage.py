"""A bounded sample of a set of images or videos, without what shows no scene, and with its scenes numbered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import TypeVar

import cv2
import numpy as np

from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.io.sampling import SampledImage, frame_name, read_sample, report_skipped
from pixel_adapt.metrics.resolution import is_full_size
from pixel_adapt.metrics.static_regions import FrameMaps, scene_region
from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads

KEPT_BYTES = 7_000_000  # a larger frame than 1080p is decoded twice, to bound memory
SAME_DETAIL = 0.7  # correlation
SAME_BRIGHTNESS = 0.15  # the median change, over a frame's own σ
NOISE = 1.5  # levels by which a thumbnail changes anyway. At night, that is most of the change.

Kept = TypeVar("Kept")


@dataclass(frozen=True)
class _Seen:
    index: int
    shape: tuple[int, ...]
    maps: FrameMaps
    image: np.ndarray | None


@libraries_on_one_thread()
def read_footage(
    images: Sequence[np.ndarray],
    role: str,
    seed: int,
    keep: Callable[[SampledImage, int], Kept | None],
    max_images: int,
    region: np.ndarray | None = None,
) -> list[Kept]:
    """As `read_sample`, but `keep` also gets the image's scene, and a region without bars, borders and overlays."""

    def look_at(drawn: SampledImage) -> _Seen:
        is_kept = drawn.image.nbytes <= KEPT_BYTES or not isinstance(images, ImageFiles)
        return _Seen(drawn.index, drawn.image.shape, FrameMaps.of(drawn.image), drawn.image if is_kept else None)

    seen = read_sample(images, role, seed, look_at, max_images, region)
    is_frame = is_full_size([one.shape for one in seen])
    report_skipped([f"{frame_name(images, one.index)} is a thumbnail" for one in compress(seen, ~is_frame)], role)
    seen = list(compress(seen, is_frame))

    def read(shown: np.ndarray, numbered: tuple[_Seen, int]) -> Kept | None:
        one, scene = numbered
        image, valid = images[one.index] if one.image is None else one.image, region
        if not shown.all():
            valid = cv2.resize(shown.astype(np.uint8), image.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
            valid = valid if region is None else valid & region
        return keep(SampledImage(one.index, image, valid, np.random.default_rng([one.index, seed])), scene)

    def read_all(shown: np.ndarray) -> list[Kept]:
        numbered = zip(seen, scene_numbers([one.maps.brightness for one in seen], shown), strict=True)
        return [kept for kept in map_in_threads(partial(read, shown), numbered, 4) if kept is not None]

    # In a very small frame, leaving out one even row of sky leaves no room for a crop.
    shown = scene_region([one.maps for one in seen])
    return read_all(shown) or read_all(np.ones_like(shown))


def scene_numbers(thumbnails: Sequence[np.ndarray], shown: np.ndarray) -> list[int]:
    """Frames of one view share a number, whatever their exposure. A scene is numbered by its first frame."""
    logs = np.log(np.array(thumbnails, np.float32) + 4)
    # Signs count every part of the view alike, so neither a passing car nor a bright horizon decides.
    details = np.array([np.tanh(20 * (one - cv2.blur(one, (5, 5))))[shown] for one in logs])
    details /= np.linalg.norm(details, axis=1, keepdims=True) + 1e-6
    # A view with little detail, such as a road, is known by the half of it that stays as it is.
    coarse = logs[:, ::2, ::2][:, shown[::2, ::2]]
    changes = coarse[:, None] - coarse
    changes = np.median(np.abs(changes - np.median(changes, axis=2, keepdims=True)), axis=2)
    allowed = np.hypot(SAME_BRIGHTNESS * coarse.std(axis=1), NOISE / np.exp(np.median(coarse, axis=1)))
    is_same = (details @ details.T > SAME_DETAIL) | (changes < allowed)
    numbers: list[int] = []
    for index, row in enumerate(is_same):
        numbers.append(next((first for first in sorted(set(numbers)) if row[first]), index))
    return numbers
