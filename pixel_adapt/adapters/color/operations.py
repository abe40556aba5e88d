"""The colour-space paper's Appendix A, for NumPy arrays and, differentiably, for torch tensors.

Colours are `(..., 3, N)` in [0, 1]: N pixels of one image. An `alpha` is a scalar array or `(..., 1, 1)`, and is
clipped to [-1, 1].
"""

from typing import Any

import numpy as np

# The formulas divide by zero at α = 1 and at black, white and grey pixels.
EPSILON = 1e-4


def brightness(colors: Any, alpha: Any) -> Any:
    """Equation 7: towards white or towards black."""
    alpha = alpha.clip(-1, 1)
    return colors + alpha * ((alpha >= 0) * (1 - colors) + (alpha < 0) * colors)


def saturation(colors: Any, alpha: Any) -> Any:
    """Equation 8. Its branches all equal L + (x - L) / max(S, 1 - α), which stops at full saturation."""
    library = _library(colors)
    # NumPy reduces over channels many times as fast if each channel is a row in memory.
    rows = np.ascontiguousarray(colors) if library is np else colors
    highest, lowest = library.amax(rows, -2)[..., None, :], library.amin(rows, -2)[..., None, :]
    lightness = (highest + lowest) / 2
    current = (highest - lowest) / (1 - abs(2 * lightness - 1)).clip(EPSILON, None)
    return lightness + (colors - lightness) / library.maximum(current, 1 - alpha.clip(-1, 1)).clip(EPSILON, None)


def contrast(colors: Any, alpha: Any, mean: Any) -> Any:
    """Equation 9, about the image's `mean` over all channels, clamped to [0, 1]."""
    alpha = alpha.clip(-1, 1)
    factor = (alpha >= 0) / (1 - alpha).clip(EPSILON, None) + (alpha < 0) * (1 + alpha)
    return (mean + (colors - mean) * factor).clip(0, 1)


def adjust(colors: Any, alphas: Any, image: Any = None) -> Any:
    """Brightness, saturation, then contrast by `alphas` `(..., 3)`.

    `image` holds the pixels whose mean contrast turns about, if those are not `colours` themselves.
    """
    first, second, third = (alphas[..., index, None, None] for index in range(3))
    saturated = saturation(brightness(colors, first), second)
    pixels = saturated if image is None else saturation(brightness(image, first), second)
    return contrast(saturated, third, pixels.mean((-2, -1))[..., None, None])


def _library(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return np
    import torch

    return torch
