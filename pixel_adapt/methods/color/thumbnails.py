"""The thumbnails that the colour methods are fitted on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pixel_adapt.adapters.color.thumbnail import Thumbnail, shrink, thumbnail
from pixel_adapt.errors import InputError
from pixel_adapt.io.sampling import SampledImage, read_sample
from pixel_adapt.methods.task import FitTask

MAX_IMAGES = 200
MIN_VALID_PIXELS = 32


def read_thumbnails(task: FitTask, with_labels: bool = False) -> tuple[list[Thumbnail], list[Thumbnail]]:
    """Of the source and of the target."""
    labels = task.source_labels if with_labels else None
    return _read(task.source, "source", task.seed, None, labels), _read(
        task.target, "target", task.seed, task.target_region
    )


def _read(
    images: Sequence[np.ndarray],
    role: str,
    seed: int,
    region: np.ndarray | None,
    labels: Sequence[np.ndarray] | None = None,
) -> list[Thumbnail]:
    def keep(drawn: SampledImage) -> Thumbnail | None:
        small = thumbnail(drawn.image, drawn.region)
        if labels is not None:
            mask = np.asarray(labels[drawn.index])
            if mask.shape != drawn.image.shape[:2]:
                raise InputError(
                    f"A source image has shape {drawn.image.shape[:2]}, and its mask {mask.shape}. Resize the mask."
                )
            small = replace(small, labels=shrink(mask))
        return small if small.valid.sum() >= MIN_VALID_PIXELS else None

    if sample := read_sample(images, role, seed, keep, MAX_IMAGES, region):
        return sample
    raise InputError(f"The {role} images are black or masked all over, so they have no colour to learn. Check them.")
