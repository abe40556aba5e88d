"""The statistics of a set of images, in groups that are compared each on its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

SEVERAL_SCENES = 6  # fewer do not show how much scenes differ


@dataclass(frozen=True)
class Group:
    rows: np.ndarray
    """Scenes×statistics. Their mean is the set's value. A statistic that the set does not show is NaN."""
    model_error: float
    """σ by which a real camera's scenes may differ from our stages', whatever their parameters."""
    is_robust: bool = False
    """Whether odd scenes, such as a defocused one, weigh little."""
    variance: np.ndarray | float = 0
    """Of the mean, beyond what the rows show."""
    tail: float = 8
    """Degrees of freedom of its Student's t loss. With few, a large misfit is put down to the model."""


Measures = dict[str, Group]


def by_scene(rows: np.ndarray, scenes: Sequence[int], combine: Callable[..., np.ndarray] = np.mean) -> np.ndarray:
    """Frames of one view are one observation."""
    numbers = np.unique(scenes, return_inverse=True)[1]
    if numbers.max() + 1 == len(rows):
        return rows
    return np.stack([combine(rows[numbers == scene], axis=0) for scene in range(numbers.max() + 1)])


def spread_of(rows: np.ndarray, model_error: float) -> Group:
    """How much scenes differ, which shows a level that changes from image to image."""
    deviations = np.abs(rows - rows.mean(axis=0)) * (len(rows) / max(len(rows) - 1, 1)) ** 0.5
    return Group(deviations if len(rows) >= SEVERAL_SCENES else np.full_like(rows, np.nan), model_error)
