"""Whether a difference between two sets of images is more than their choice of scenes."""

from collections.abc import Callable

import numpy as np

DRAWS = 100
MIN_IMAGES = 4


def difference(
    statistic: Callable[[np.ndarray], np.ndarray], source: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The target's statistic less the source's, and its σ. Each set has a row for each image.

    A few images understate their own spread, so both sets' sizes are also drawn from the larger one.
    """
    change, rng = statistic(target) - statistic(source), np.random.default_rng(0)
    larger = max(source, target, key=len)
    if len(larger) < MIN_IMAGES:
        return change, np.full(np.shape(change), np.inf)

    def variance(images: np.ndarray, count: int) -> np.ndarray:
        return np.var([statistic(images[rng.integers(len(images), size=count)]) for _ in range(DRAWS)], axis=0)

    own = variance(source, len(source)) + variance(target, len(target))
    return change, np.sqrt(np.maximum(own, variance(larger, min(len(source), len(target))) / 2))
