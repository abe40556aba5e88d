"""One fused pass over a frame: a 3D table with tetrahedral interpolation, then illumination."""

import cv2
import numpy as np
from numba import njit

from pixel_adapt.color.look import NODES, Look

_FIELD = 21  # bits for each channel of a packed node: 12 for its value and 8 for the weight
_UNIT_GAIN = 128


def apply_look(image: np.ndarray, look: Look) -> np.ndarray:
    red, green, blue = np.rint(look.table.clip(0, 1) * (255 * 16)).astype(np.int64)
    # One multiplication then weighs all three channels of a node.
    packed = red | green << _FIELD | blue << 2 * _FIELD
    light = np.ones((1, 1)) if look.illumination is None else look.illumination
    gains = np.rint(light * _UNIT_GAIN).clip(0, 255).astype(np.uint8)
    adapted = np.empty_like(image)
    rows = (len(image), -1)
    _look_up(image.reshape(rows), packed, cv2.resize(gains, image.shape[1::-1]), adapted.reshape(rows))
    return adapted


@njit(cache=True, nogil=True)
def _look_up(source: np.ndarray, table: np.ndarray, gains: np.ndarray, out: np.ndarray) -> None:
    """A row takes three loops, so that the compiler can vectorise the two that do not touch the table."""
    width = gains.shape[1]
    corners, firsts, lasts = np.empty(width, np.uint32), np.empty(width, np.uint32), np.empty(width, np.uint32)
    middles, mixed = np.empty(width, np.uint32), np.empty(width, np.uint64)
    diagonal = np.uint64(1 + NODES + NODES**2)
    for row in range(len(gains)):
        levels, gain, result = source[row], gains[row], out[row]
        for x in range(width):
            red, green, blue = _place(levels[3 * x]), _place(levels[3 * x + 1]), _place(levels[3 * x + 2])
            corners[x] = (red >> 8) + (green >> 8) * NODES + (blue >> 8) * NODES**2
            # Each fraction carries its axis's stride in its low bits, so sorting them needs no branch.
            red, green, blue = _tagged(red, 1), _tagged(green, NODES), _tagged(blue, NODES**2)
            firsts[x], lasts[x] = max(red, green, blue), min(red, green, blue)
            middles[x] = red + green + blue - firsts[x] - lasts[x]
        for x in range(width):
            corner, first, last = np.uint64(corners[x]), np.uint64(firsts[x]), np.uint64(lasts[x])
            most, middle, least = np.int64(first >> 16), np.int64(middles[x] >> 16), np.int64(last >> 16)
            mixed[x] = (
                table[corner] * (256 - most)
                + table[corner + np.uint16(first)] * (most - middle)
                + table[corner + diagonal - np.uint16(last)] * (middle - least)
                + table[corner + diagonal] * least
            )
        for x in range(width):
            for channel in range(3):
                value = np.uint32(np.uint32(mixed[x] >> channel * _FIELD & (1 << _FIELD) - 1) * gain[x] + (1 << 18))
                result[3 * x + channel] = min(np.uint32(value >> 19), np.uint32(255))


@njit(inline="always")
def _place(level: int) -> np.int32:
    """A level's place on an axis of the table, in 256ths of a cell. 255 stays just inside the last cell."""
    return np.int32((level * ((NODES - 1) * 2**16 // 255)) >> 8)


@njit(inline="always")
def _tagged(place: np.int32, stride: int) -> np.int32:
    return np.int32((place & 255) << 16 | stride)
