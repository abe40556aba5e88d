"""A level that differs from image to image."""

from collections.abc import Sequence

import numpy as np

QUANTILES = 17


def level_quantiles(
    levels: Sequence[float] | np.ndarray, tolerance: float = 0, odd_share: float = 0.15
) -> tuple[float, ...]:
    """As a stage takes them, from each image's level. There is just one if all but `odd_share` of the images agree."""
    middle = float(np.quantile(levels, 0.5, method="nearest"))
    if np.mean(np.abs(np.subtract(levels, middle)) > tolerance) <= odd_share:
        return (middle,)
    shares = np.linspace(0, 1, QUANTILES).clip(0.5 / QUANTILES, 1 - 0.5 / QUANTILES)
    return tuple(np.quantile(levels, shares, method="nearest").tolist())
