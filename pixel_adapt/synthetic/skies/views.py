"""Which part of the sky each pixel sees."""

import numpy as np

VIEWS = ("perspective", "all-sky")


def view_directions(view: str, rng: np.random.Generator, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors 3×H×W (east, north, up), and which pixels see sky at all."""
    right = np.linspace(-1, 1, width, dtype=np.float32)[None] * np.float32(width / min(height, width))
    up = np.linspace(1, -1, height, dtype=np.float32)[:, None] * np.float32(height / min(height, width))
    right, up = np.broadcast_arrays(right, up)
    return _fisheye(rng, right, up) if view == "all-sky" else _pinhole(rng, right, up)


def _fisheye(rng: np.random.Generator, right: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An equidistant lens that looks at the zenith."""
    radius = np.hypot(right, up) + 1e-6
    rim = 1 - 0.25 * rng.random() ** 2
    zenith_angle = np.minimum(radius / rim, 1) * float(np.radians(87))
    outward = np.sin(zenith_angle) / radius
    return np.stack([right * outward, up * outward, np.cos(zenith_angle)]), radius <= rim


def _pinhole(rng: np.random.Generator, right: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A camera that faces north, tilted so that the horizon stays below the frame."""
    half_height = np.radians(rng.uniform(12, 32))
    tilt = rng.uniform(half_height + np.radians(6), np.radians(85))
    scale, cos, sin = float(np.tan(half_height) / up.max()), float(np.cos(tilt)), float(np.sin(tilt))
    rays = np.stack([right * scale, cos - up * scale * sin, sin + up * scale * cos])
    return rays / np.sqrt((rays**2).sum(axis=0)), np.ones(right.shape, bool)
