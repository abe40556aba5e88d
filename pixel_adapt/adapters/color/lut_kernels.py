"""One fused pass over a frame: a 3D table with tetrahedral interpolation, then illumination."""

import cv2
import numpy as np
from numba import njit

from pixel_adapt.adapters.base import Window
from pixel_adapt.adapters.color.lut import NODES, ColorLut
from pixel_adapt.runtime.jit import kernel

_FIELD = 21  # bits for each channel of a packed node: 12 for its value and 8 for the weight
_UNIT_GAIN = 128
_RED, _GREEN, _BLUE = 1, NODES, NODES**2  # strides in the table
_DIAGONAL = _RED + _GREEN + _BLUE
_ALL_NODES = np.arange(NODES**3)


def apply_lut(
    image: np.ndarray, lut: ColorLut, window: Window = (slice(None), slice(None)), nodes: np.ndarray = _ALL_NODES
) -> np.ndarray:
    """The table has a column for each of `nodes`, which must include the `used_nodes` of the window."""
    piece = np.ascontiguousarray(image[window])
    if lut.illumination is None:
        gains: np.ndarray = np.full((1, piece.shape[1]), _UNIT_GAIN, np.uint8)
    else:
        coarse = np.rint(lut.illumination * _UNIT_GAIN).clip(0, 255).astype(np.uint8)
        gains = np.ascontiguousarray(cv2.resize(coarse, image.shape[1::-1])[window])
    table = _packed(np.ascontiguousarray(lut.table, np.float32), nodes)
    return _look_up(piece.reshape(len(piece), -1), table, gains).reshape(piece.shape)


@kernel
def used_nodes(levels: np.ndarray) -> np.ndarray:
    """The corners of the cells that a flat RGB array falls into."""
    cells, is_used = np.empty(len(levels) // 3, np.uint16), np.zeros(NODES**3, np.bool_)
    for x in range(len(cells)):  # apart from the next loop, so that it is vectorised
        cells[x] = (levels[3 * x] >> 3) + (levels[3 * x + 1] >> 3) * _GREEN + (levels[3 * x + 2] >> 3) * _BLUE
    for cell in cells:
        is_used[cell] = True
    for stride in (_RED, _GREEN, _BLUE):
        before, later = is_used.copy(), is_used[stride:]
        for node in range(len(later)):
            later[node] |= before[node]
    return np.flatnonzero(is_used)


@kernel
def _packed(table: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """One multiplication then weighs all three channels of a node."""
    packed, whole = np.zeros(len(nodes), np.int64), np.empty(NODES**3, np.int64)
    for channel in range(3):
        values = table[channel]
        for node in range(len(packed)):
            value = np.rint(min(max(values[node], np.float32(0)), np.float32(1)) * np.float32(255 * 16))
            packed[node] |= np.int64(np.int32(value)) << channel * _FIELD
    for node in range(len(packed)):
        whole[nodes[node]] = packed[node]
    return whole


@kernel
def _look_up(source: np.ndarray, table: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """A row takes four loops. The compiler vectorises the three that do not touch the table, if each has few arrays."""
    width, out = gains.shape[1], np.empty_like(source)
    cells, corners = np.empty(width, np.uint16), np.empty(2 * width, np.uint16)
    fractions, weights = np.empty((3, width), np.uint8), np.empty(4 * width, np.uint8)
    mixed = np.empty(width, np.uint64)
    for row in range(len(source)):
        _find_cells(source[row], cells, fractions[0], fractions[1], fractions[2])
        _find_tetrahedra(cells, fractions[0], fractions[1], fractions[2], corners, weights)
        _mix(table, table[_DIAGONAL:], cells, corners, weights, mixed)
        _illuminate(mixed, gains[row % len(gains)], out[row])
    return out


@njit
def _find_cells(levels: np.ndarray, cells: np.ndarray, reds: np.ndarray, greens: np.ndarray, blues: np.ndarray) -> None:
    for x in range(len(cells)):
        red, green, blue = _place(levels[3 * x]), _place(levels[3 * x + 1]), _place(levels[3 * x + 2])
        cells[x] = np.uint16(red >> 8) + np.uint16(green >> 8) * _GREEN + np.uint16(blue >> 8) * _BLUE
        reds[x], greens[x], blues[x] = np.uint8(red), np.uint8(green), np.uint8(blue)


@njit(inline="always")
def _place(level: int) -> np.uint16:
    """A level's place among the 32 cells of an axis, in 256ths of a cell. 255 stays just inside the last one."""
    return np.uint16(np.uint16(level << 5) + np.uint16(level >> 3))


@njit
def _find_tetrahedra(
    cells: np.ndarray, reds: np.ndarray, greens: np.ndarray, blues: np.ndarray, corners: np.ndarray, weights: np.ndarray
) -> None:
    """The two corners besides a cell's first and last, and all four weights. The first weight is stored less one."""
    for x in range(len(cells)):
        red, green, blue = reds[x], greens[x], blues[x]
        most, least = max(red, green, blue), min(red, green, blue)
        middle = np.uint8(max(min(red, green), min(max(red, green), blue)))
        first = np.uint16(_GREEN) if green == most else np.uint16(_BLUE)
        last = np.uint16(_GREEN) if green == least else np.uint16(_RED)
        corners[2 * x] = cells[x] + (np.uint16(_RED) if red == most else first)
        corners[2 * x + 1] = cells[x] + _DIAGONAL - (np.uint16(_BLUE) if blue == least else last)
        weights[4 * x], weights[4 * x + 1] = 255 - most, most - middle
        weights[4 * x + 2], weights[4 * x + 3] = middle - least, least


@njit
def _mix(
    table: np.ndarray, far: np.ndarray, cells: np.ndarray, corners: np.ndarray, weights: np.ndarray, mixed: np.ndarray
) -> None:
    for x in range(len(cells)):
        mixed[x] = (
            table[cells[x]] * (weights[4 * x] + 1)
            + table[corners[2 * x]] * weights[4 * x + 1]
            + table[corners[2 * x + 1]] * weights[4 * x + 2]
            + far[cells[x]] * weights[4 * x + 3]
        )


@njit
def _illuminate(mixed: np.ndarray, gains: np.ndarray, result: np.ndarray) -> None:
    for x in range(len(gains)):
        for channel in range(3):
            value = np.uint32(np.uint32(mixed[x] >> channel * _FIELD & (1 << _FIELD) - 1) * gains[x] + (1 << 18))
            result[3 * x + channel] = min(np.uint32(value >> 19), np.uint32(255))
