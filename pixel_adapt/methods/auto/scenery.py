"""Recognizing scenes such as skies, whose colours `color-plus` matches better than a camera's tone can."""

from collections.abc import Sequence

import numpy as np

from pixel_adapt.adapters.color.thumbnail import BLACK
from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.metrics.image_samples import ImageSample

MIN_IMAGES = 8
ONE_AXIS = 10.0  # the variance of chroma along its main axis, over that across it
SAME_AXIS = 0.85  # cosine


def mix_two_colors(source: Sequence[ImageSample], target: Sequence[ImageSample]) -> bool:
    """Whether both sets show the same two colours and their mixtures, as cloud and blue sky are."""
    if min(len(source), len(target)) < MIN_IMAGES:
        return False
    (our_ratio, our_axis), (their_ratio, their_axis) = _chroma_axis(source), _chroma_axis(target)
    return min(our_ratio, their_ratio) > ONE_AXIS and abs(our_axis @ their_axis) > SAME_AXIS


def _chroma_axis(samples: Sequence[ImageSample]) -> tuple[float, np.ndarray]:
    """From the covariance of neighbouring pixels' chroma, to which noise adds nothing."""
    scatter = np.zeros((2, 2))
    for sample in samples:
        chromas, is_lit = sample.thumbnail @ RGB_TO_YCC[1:].T, sample.thumbnail.max(axis=2) > BLACK
        if (both := is_lit[1:] & is_lit[:-1]).sum() > 1:
            own = np.cov(chromas[1:][both].T, chromas[:-1][both].T)[:2, 2:]
            scatter += (own + own.T) / (abs(own.trace()) + 10)
    variances, axes = np.linalg.eigh(scatter)
    return variances[1] / max(variances[0], 1e-3), axes[:, 1]
