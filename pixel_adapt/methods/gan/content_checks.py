"""Whether an adapter leaves the source's labels true."""

from collections.abc import Sequence

import cv2
import numpy as np

SMOOTHING = 3.0  # σ in pixels; finer detail is the camera's to change
MIN_CORRELATION = 0.6
MIN_COLOR_SPREAD = 3.0  # σ in levels, below which an image has no colours to invert
MAX_SHIFT = 1.0  # pixels
PATCH = 32


def content_damage(originals: Sequence[np.ndarray], adapted: Sequence[np.ndarray]) -> str | None:
    """What the adapter does to content, as the end of a sentence that starts with "It", or None if it keeps it."""
    pairs = [(_smooth(before), _smooth(after)) for before, after in zip(originals, adapted, strict=True)]
    brightness = _median([_correlation(before[..., 0], after[..., 0], 1) for before, after in pairs])
    if brightness < -MIN_CORRELATION / 2:
        return "inverts brightness"
    if brightness < MIN_CORRELATION:
        return "does not keep the scene"
    for axis in (1, 2):
        colors = [_correlation(before[..., axis], after[..., axis], MIN_COLOR_SPREAD) for before, after in pairs]
        if _median(colors) < -MIN_CORRELATION / 2:
            return "inverts colours"
    shifts = np.concatenate([_shifts(before[..., 0], after[..., 0]) for before, after in pairs])
    if len(shifts) and (shift := np.median(shifts)) > MAX_SHIFT:
        return f"moves content by about {shift:.0f} px"
    return None


def _smooth(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb).astype(np.float32), (0, 0), SMOOTHING)


def _correlation(before: np.ndarray, after: np.ndarray, least_spread: float) -> float | None:
    if before.std() < least_spread:
        return None
    return float(((before - before.mean()) * (after - after.mean())).mean() / (before.std() * after.std() + 1e-6))


def _median(correlations: list[float | None]) -> float:
    return float(np.median([value for value in correlations if value is not None] or [1]))


def _shifts(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Lucas-Kanade in the quarter of patches with the strongest edges. Gain, offset and blur are fitted alongside."""
    rows, columns = (side // PATCH for side in before.shape)
    if not rows * columns:
        return np.zeros(0)
    planes = np.stack([*np.gradient(before), before, np.ones_like(before), cv2.Laplacian(before, -1), after], axis=-1)
    patches = planes[: rows * PATCH, : columns * PATCH].reshape(rows, PATCH, columns, PATCH, -1).swapaxes(1, 2)
    patches = patches.reshape(rows * columns, PATCH**2, -1).astype(float)
    strength = patches[..., :2].var(axis=1).sum(axis=1)
    patches = patches[(strength >= np.quantile(strength, 0.75)) & (strength > 1)]
    products = patches.swapaxes(1, 2) @ patches
    # Along a straight edge no shift shows, and the ridge keeps it at 0 there.
    ridge = np.diag([0.05 * PATCH**2] * 2 + [1e-3] * 3)
    solution = np.linalg.solve(products[:, :5, :5] + ridge, products[:, :5, 5:])[..., 0]
    return np.hypot(solution[:, 0], solution[:, 1]) / np.abs(solution[:, 2]).clip(0.3)
