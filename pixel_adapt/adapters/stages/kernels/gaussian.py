"""Gaussian blur in 16-bit arithmetic, with a σ that may change over the frame."""

from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit

from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.runtime.jit import kernel

CELLS = 24  # along the frame's longer side; σ is constant within each
_LEVEL = np.uint16(128)  # an argument: the compiler widens a product with a constant to 32 bits, which is slower


def gaussian_taps(sigma: np.ndarray | float) -> np.ndarray:
    """For each σ, the weights at distances 0, 1, 2…, which are 0 beyond 3σ. Mirrored, they sum to 1."""
    sigma = np.maximum(sigma, 1e-3)[..., None]
    distance = np.arange(int(np.ceil(3 * sigma.max())) + 1)
    taps = np.exp(-0.5 * (distance / sigma) ** 2) * (distance <= np.ceil(3 * sigma))
    return taps / (2 * taps.sum(axis=-1, keepdims=True) - taps[..., :1])


def blur(image: np.ndarray, sigma: float, corner: float, position: CropPosition) -> np.ndarray:
    plan = _plan(sigma, corner, position if corner else CropPosition.whole(image), *image.shape[:2])
    return _blur(image.reshape(len(image), -1), *plan, _LEVEL).reshape(image.shape)


@lru_cache(64)  # for a small crop, this takes as long as the blur
def _plan(sigma: float, corner: float, position: CropPosition, height: int, width: int) -> tuple[Any, ...]:
    cell = -(-max(position.frame_height, position.frame_width) // (8 * CELLS)) * 8 if corner else 2**30
    edges, middles = [], []
    for start, size, frame in (
        (position.top, height, position.frame_height),
        (position.left, width, position.frame_width),
    ):
        starts = np.arange(start // cell * cell, start + size, cell)
        edges.append(np.append(starts - start, size).clip(0))
        middles.append((2 * starts + np.minimum(cell, frame - starts) - frame) / np.hypot(*position[2:]))
    taps = gaussian_taps(sigma + corner * (middles[0][:, None] ** 2 + middles[1] ** 2))
    reach = taps.shape[-1] - 1
    rows, columns = (np.pad(np.arange(size), reach, "reflect") for size in (height, width))
    fixed = np.rint(taps * 65536).clip(max=65535).astype(np.uint16)
    # Half a level rounds, and the rest makes up for the products being cut.
    bias = np.uint16(64 + round(3 * max(sigma + corner / 3, 0)))
    return fixed, *edges, rows, columns, bias


@kernel
def _blur(
    image: np.ndarray,
    taps: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    bias: np.uint16,
    level: np.uint16,
) -> np.ndarray:
    """Down, then across, with values in 128ths of a level so that two can be added before they are weighed.

    Taps are spread over a row, so that cells cost nothing in the inner loops.
    """
    reach, size = taps.shape[2] - 1, image.shape[1]
    out, line, total = np.empty_like(image), np.empty(size + 6 * reach, np.uint16), np.empty(size, np.uint16)
    middle, weights = line[3 * reach : 3 * reach + size], np.empty((reach + 1, size), np.uint16)
    for band in range(len(tops) - 1):
        for cell in range(len(lefts) - 1):
            for distance in range(reach + 1):
                weights[distance, 3 * lefts[cell] : 3 * lefts[cell + 1]] = taps[band, cell, distance]
        used = reach
        while used and not taps[band, :, used].any():
            used -= 1
        for row in range(tops[band], tops[band + 1]):
            source, weight = image[row], weights[0]
            for x in range(size):
                middle[x] = _weighed(np.uint16(source[x] * level), weight[x])
            for distance in range(1, used + 1):
                above, below = image[rows[reach + row - distance]], image[rows[reach + row + distance]]
                weight = weights[distance]
                for x in range(size):
                    middle[x] += _weighed(np.uint16(np.uint16(above[x] + below[x]) * level), weight[x])
            for margin in range(reach):
                for x in (margin, len(columns) - 1 - margin):
                    for channel in range(3):
                        line[3 * x + channel] = middle[3 * columns[x] + channel]
            weight = weights[0]
            for x in range(size):
                total[x] = _weighed(middle[x], weight[x]) + bias
            for distance in range(1, used + 1):
                before, after = line[3 * (reach - distance) :], line[3 * (reach + distance) :]
                weight = weights[distance]
                for x in range(size):
                    total[x] += _weighed(np.uint16(before[x] + after[x]), weight[x])
            result = out[row]
            for x in range(size):
                result[x] = min(np.uint16(total[x] >> 7), np.uint16(255))
    return out


@njit(inline="always")
def _weighed(value: np.uint16, weight: np.uint16) -> np.uint16:
    return np.uint16(np.uint32(np.uint32(value) * np.uint32(weight)) >> 16)
