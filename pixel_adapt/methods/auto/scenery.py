"""Whether a difference in colour may be put down to the camera or domain, rather than to what the images show."""

from collections.abc import Sequence

import cv2
import numpy as np

from pixel_adapt.adapters.color.thumbnail import BLACK
from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.metrics.image_samples import ImageSample

MIN_IMAGES = 8
ONE_AXIS = 10.0  # the variance of tints along their main axis, over that across it
SAME_AXIS = 0.85  # cosine
SAME_LAYOUT, SAME_VARIETY = 0.3, 0.5  # differences of logarithms


def color_preset(source: Sequence[ImageSample], target: Sequence[ImageSample]) -> str | None:
    """The color-plus preset that is safe for these sets, or None if their scenes may differ in kind."""
    if min(len(source), len(target)) < MIN_IMAGES:
        return None
    (our_ratio, our_axis), (their_ratio, their_axis) = _chroma_axis(source), _chroma_axis(target)
    if min(our_ratio, their_ratio) > ONE_AXIS and abs(our_axis @ their_axis) > SAME_AXIS:
        return "default"  # both show two tints and their mixtures, as skies do
    ours, theirs = (np.array([_layout(sample.thumbnail) for sample in side]) for side in (source, target))
    same_layout = np.abs(np.median(ours, axis=0) - np.median(theirs, axis=0)).max() < SAME_LAYOUT
    same_variety = np.abs(np.log((ours.std(axis=0) + 0.05) / (theirs.std(axis=0) + 0.05))).max() < SAME_VARIETY
    return "style" if same_layout and same_variety else None


def _chroma_axis(samples: Sequence[ImageSample]) -> tuple[float, np.ndarray]:
    """From the covariance of neighbouring pixels' tints, to which noise adds nothing."""
    scatter = np.zeros((2, 2))
    for sample in samples:
        chromas, is_lit = sample.thumbnail @ RGB_TO_YCC[1:].T, sample.thumbnail.max(axis=2) > BLACK
        if (both := is_lit[1:] & is_lit[:-1]).sum() > 1:
            own = np.cov(chromas[1:][both].T, chromas[:-1][both].T)[:2, 2:]
            scatter += (own + own.T) / (abs(own.trace()) + 10)
    variances, axes = np.linalg.eigh(scatter)
    return variances[1] / max(variances[0], 1e-3), axes[:, 1]


def _layout(thumbnail: np.ndarray) -> np.ndarray:
    """How busy a scene is, against its brightness and against its contrast. No camera reaches this scale."""
    gray = thumbnail.astype(np.float32).mean(axis=2)
    detail = np.abs(gray - cv2.blur(gray, (3, 3))).mean() + 0.1
    return np.log([detail / (gray.mean() + 1), detail / (gray.std() + 1)])
