"""Blur along a line. Light is taken as a value's square, so that highlights leave streaks as in a camera."""

from functools import lru_cache

import cv2
import numpy as np

from pixel_adapt.runtime.jit import kernel


def line_blur(image: np.ndarray, length: float, degrees: float) -> np.ndarray:
    offsets, weights = _taps(length, degrees)
    margin = int(np.abs(offsets).max())
    padded = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REFLECT_101)
    return _sum_shifted(padded.reshape(len(padded), -1), offsets + margin, weights, np.empty_like(image))


@lru_cache(256)
def _taps(length: float, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """Offsets in rows and columns, and their weights. Points of the line are spread bilinearly."""
    along = np.linspace(-length / 2, length / 2, 8 * int(length) + 9)[:, None]
    grid = np.arange(-int(length / 2) - 1, int(length / 2) + 2)
    angle = np.radians(degrees)
    rows, columns = ((1 - np.abs(grid - along * step)).clip(0) for step in (-np.sin(angle), np.cos(angle)))
    weights = (rows.T @ columns / len(along)).astype(np.float32)
    return grid[np.argwhere(weights > 1e-6)], weights[weights > 1e-6]


@kernel
def _sum_shifted(padded: np.ndarray, offsets: np.ndarray, weights: np.ndarray, out: np.ndarray) -> np.ndarray:
    total = np.empty(3 * out.shape[1], np.float32)
    for row in range(len(out)):
        total[:] = 0
        for tap in range(len(weights)):
            source, weight = padded[row + offsets[tap, 0], 3 * offsets[tap, 1] :], weights[tap]
            for x in range(len(total)):
                total[x] += weight * np.float32(source[x]) * np.float32(source[x])
        result = out[row].reshape(-1)
        for x in range(len(total)):
            result[x] = np.int32(np.sqrt(total[x]) + np.float32(0.5))
    return out
