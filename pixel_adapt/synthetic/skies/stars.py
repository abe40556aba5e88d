"""Stars and the Milky Way."""

import cv2
import numpy as np

from pixel_adapt.synthetic.fractal_noise import fractal_noise


def starlight(rng: np.random.Generator, directions: np.ndarray, strength: float) -> np.ndarray:
    """In units of the sky's own brightness. A strength of 1 is a dark site with no moon."""
    pole, shape = rng.standard_normal(3).astype(np.float32), directions.shape[1:]
    band = np.exp(-((np.tensordot(pole / np.linalg.norm(pole), directions, 1) / 0.16) ** 2))
    band *= np.exp(0.5 * fractal_noise(rng, shape, (8, 8), octaves=4, gain=0.65))
    # The number of stars above a brightness falls as a power of it.
    flux = (rng.random(shape, np.float32) + 2e-5) ** -0.75 * (1 + band)
    points = cv2.GaussianBlur(flux - 1, (0, 0), rng.uniform(0.35, 0.7))
    return strength * (rng.uniform(0.005, 0.025) * points + rng.uniform(0, 0.5) * band) * np.sqrt(directions[2])
