"""What color-plus measures in an image: two chroma anchors, tone, and how light falls over the frame."""

import cv2
import numpy as np

from pixel_adapt.adapters.color.log_chroma import split
from pixel_adapt.adapters.color.thumbnail import SIDE, Thumbnail
from pixel_adapt.io.class_masks import IGNORE

ANCHOR_SHARE = 0.2


def main_axis(thumbnails: list[Thumbnail]) -> np.ndarray:
    """The direction in which chroma varies most within images or, given labels, between an image's classes."""
    scatter = np.zeros((2, 2))
    for small in thumbnails:
        chromas = split(small.pixels)[1]
        if small.labels is not None:
            labels = small.labels[small.valid]
            for label in np.unique(labels):
                chromas[:, labels == label] = chromas[:, labels == label].mean(axis=1, keepdims=True)
            chromas = chromas[:, labels != IGNORE]
        scatter += np.cov(chromas, bias=True) if chromas.size else 0
    return np.linalg.eigh(scatter)[1][:, -1]


def anchors(small: Thumbnail, axis: np.ndarray) -> np.ndarray:
    """As rows, the median chroma of the pixels that lie lowest and highest on the axis."""
    chromas = split(small.lit)[1]
    ordered, count = chromas[:, (axis @ chromas).argsort()], max(1, int(ANCHOR_SHARE * chromas.shape[1]))
    return np.stack([np.median(ordered[:, :count], axis=1), np.median(ordered[:, -count:], axis=1)])


def tone(small: Thumbnail) -> tuple[float, float]:
    """The median brightness, and the logarithm of its range."""
    low, median, high = np.quantile(split(small.lit)[0], [0.1, 0.5, 0.9])
    return float(median), float(np.log(high - low + 0.05))


def light_field(small: Thumbnail) -> np.ndarray:
    """Smoothed brightness about the median, SIDE×SIDE; it fades to 0 where no pixel is valid."""
    weighted = (split(small.colors)[0] - tone(small)[0]) * small.valid
    sums, weights = (
        cv2.GaussianBlur(x.reshape(SIDE, SIDE).astype(np.float32), (0, 0), 2.5) for x in (weighted, small.valid)
    )
    return sums / (weights + 0.05)
