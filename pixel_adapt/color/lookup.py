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
    _look_up(image.ravel(), packed, _POSITIONS, cv2.resize(gains, image.shape[1::-1]).ravel(), adapted.ravel())
    return adapted


# A level's place on an axis of the table, in 256ths of a cell, kept inside the last cell.
_POSITIONS = np.rint(np.arange(256) * (NODES - 1) * 256 / 255).clip(max=(NODES - 1) * 256 - 1).astype(np.int64)


@njit(cache=True, nogil=True)
def _look_up(source: np.ndarray, table: np.ndarray, places: np.ndarray, gains: np.ndarray, out: np.ndarray) -> None:
    diagonal = 1 + NODES + NODES**2
    for pixel in range(len(gains)):
        red, green, blue = places[source[3 * pixel]], places[source[3 * pixel + 1]], places[source[3 * pixel + 2]]
        corner = (red >> 8) + (green >> 8) * NODES + (blue >> 8) * NODES**2
        # Each fraction carries its axis's stride in its low bits, so sorting them needs no branch.
        red, green, blue = (red & 255) << 16 | 1, (green & 255) << 16 | NODES, (blue & 255) << 16 | NODES**2
        first, last = max(red, green, blue), min(red, green, blue)
        most, middle, least = first >> 16, (red + green + blue - first - last) >> 16, last >> 16
        mixed = (
            table[np.uint64(corner)] * (256 - most)
            + table[np.uint64(corner + (first & 0xFFFF))] * (most - middle)
            + table[np.uint64(corner + diagonal - (last & 0xFFFF))] * (middle - least)
            + table[np.uint64(corner + diagonal)] * least
        )
        for channel in range(3):
            value = (mixed >> channel * _FIELD & (1 << _FIELD) - 1) * gains[pixel]
            out[3 * pixel + channel] = min((value + (1 << 18)) >> 19, 255)
