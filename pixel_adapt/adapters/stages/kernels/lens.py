"""Compiled passes for vignetting and colour fringes. Images are rows of interleaved RGB."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def darken(image: np.ndarray, row_loss: np.ndarray, column_loss: np.ndarray) -> np.ndarray:
    out = np.empty_like(image)
    for row in range(len(image)):
        source, result, kept = image[row], out[row], np.float32(1) - row_loss[row]
        for x in range(len(source)):
            result[x] = np.int32(np.float32(source[x]) * (kept - column_loss[x]) + np.float32(0.5))
    return out


@njit(cache=True, nogil=True)
def shift_channels(image: np.ndarray, row_shifts: np.ndarray, column_shifts: np.ndarray) -> np.ndarray:
    """Bilinear. Red and blue are read this far away, in 256ths of a pixel, by row and channel or column and channel."""
    height, width = len(row_shifts), len(column_shifts)
    out, line = image.copy(), np.empty(3 * width + 3, np.uint16)
    starts, weights = np.empty((3, width), np.uint32), np.empty((3, width), np.uint32)
    for channel in (0, 2):
        for x in range(width):
            at = min(max(256 * x + column_shifts[x, channel], 0), 256 * (width - 1))
            starts[channel, x], weights[channel, x] = 3 * (at >> 8) + channel, at & 255
    for row in range(height):
        result = out[row]
        for channel in (0, 2):
            at = min(max(256 * row + row_shifts[row, channel], 0), 256 * (height - 1))
            above, below, share = image[at >> 8], image[min((at >> 8) + 1, height - 1)], np.uint16(at & 255)
            for x in range(3 * width):
                line[x] = np.uint16(above[x] * np.uint16(256 - share)) + np.uint16(below[x] * share)
            start, weight = starts[channel], weights[channel]
            for x in range(width):
                left, right = np.int64(line[start[x]]), np.int64(line[start[x] + np.uint32(3)])
                result[np.uint64(3 * x + channel)] = (256 * left + (right - left) * weight[x] + 32768) >> 16
    return out
