"""Random fields with detail at every scale."""

import cv2
import numpy as np


def fractal_noise(
    rng: np.random.Generator, shape: tuple[int, int], cells: tuple[float, float], octaves: int, gain: float = 0.5
) -> np.ndarray:
    """A float32 field of mean 0 and σ about 1. `cells` counts the coarsest features down and across."""
    field: np.ndarray = np.zeros((1, 1), np.float32)
    for octave in range(octaves):
        rows, columns = (min(side, int(count * 2**octave) + 2) for side, count in zip(shape, cells, strict=True))
        field = cv2.resize(field, (columns, rows), interpolation=cv2.INTER_CUBIC)
        field = field + np.float32(gain**octave) * rng.standard_normal((rows, columns), np.float32)
    field = cv2.resize(field, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return field / np.float32(0.85 * np.sqrt(sum(gain ** (2 * octave) for octave in range(octaves))))
