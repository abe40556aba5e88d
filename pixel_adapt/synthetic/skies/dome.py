"""What a sky camera's dome, lens and surroundings add. None of it is cloud."""

import cv2
import numpy as np

from pixel_adapt.synthetic.fractal_noise import fractal_noise
from pixel_adapt.synthetic.skies.daylight import Daylight


def glare(rng: np.random.Generator, light: Daylight) -> np.ndarray:
    """The sun's light that the dome scatters, 3×H×W: a core, a wide halo that dust makes grainy, rays and ghosts."""
    away, shape = (1 - light.cos_to_sun).clip(0), light.cos_to_sun.shape
    core = rng.uniform(0, 0.75) / (1 + away / 0.004)
    halo = rng.uniform(0, 0.24) * np.exp(-np.sqrt(away) / rng.uniform(0.08, 0.3))
    dust = np.exp(rng.uniform(0, 0.35) * fractal_noise(rng, shape, (40, 40), octaves=3, gain=1))
    marks, center = np.zeros(shape, np.float32), np.array(shape[::-1]) / 2
    sun = np.array(np.unravel_index(away.argmin(), shape)[::-1])
    for _ in range(rng.poisson(1.5) * (away.min() < 0.01)):
        ray = rng.normal(0, 0.15 * min(shape), 2)
        cv2.line(marks, _point(sun - ray), _point(sun + ray), (rng.uniform(0.006, 0.06),))
        # Ghosts lie on the line from the sun through the optical axis.
        ghost, radius = sun + rng.uniform(0.3, 2) * (center - sun), round(rng.uniform(0.005, 0.025) * min(shape))
        cv2.circle(marks, _point(ghost), radius, (rng.uniform(0.006, 0.036),), -1)
    tint = np.exp(rng.normal(0, 0.08, (3, 1, 1))).astype(np.float32)
    return light.disc * (core + tint * (halo * dust + cv2.GaussianBlur(marks, (0, 0), 0.8)))


def with_dirt(rng: np.random.Generator, radiance: np.ndarray) -> np.ndarray:
    """Specks take light away. A drop shows a small, inverted picture of what is behind it."""
    shape = radiance.shape[1:]
    shade, (rows, columns) = np.zeros(shape, np.float32), np.indices(shape, np.float32)
    for _ in range(rng.poisson(8) * (rng.random() < 0.5)):
        y, x = rng.uniform(0, np.array(shape))
        radius = min(shape) * np.exp(rng.uniform(-5.5, -3.7))
        cv2.circle(shade, _point((x, y)), round(radius), (rng.uniform(0.05, 0.5),), -1)
        if rng.random() < 0.3:
            drop = np.hypot(rows - y, columns - x) < radius
            rows[drop], columns[drop] = y - 3 * (rows[drop] - y), x - 3 * (columns[drop] - x)
    seen = np.stack([cv2.remap(one, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT) for one in radiance])
    return seen * (1 - cv2.GaussianBlur(shade, (0, 0), 0.8))


def skyline(rng: np.random.Generator, directions: np.ndarray) -> np.ndarray:
    """Which of a fisheye's pixels show hills, buildings or a mast."""
    turn = (np.arctan2(directions[0], directions[1]) / (2 * np.pi) + 0.5) * 255
    heights = 0.05 + rng.uniform(0, 0.05) * fractal_noise(rng, (1, 256), (1, 8), octaves=4, gain=0.7)[0]
    for start in rng.integers(250, size=rng.poisson(1.5)):
        heights[start : start + rng.integers(1, 6)] = rng.uniform(0.1, 0.35)
    return directions[2] < heights[turn.astype(int)]


def _point(xy: object) -> tuple[int, int]:
    x, y = np.rint(np.asarray(xy)).astype(int).tolist()
    return x, y
