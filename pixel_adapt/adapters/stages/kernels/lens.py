"""Compiled passes for vignetting, veils and colour fringes. Images are rows of interleaved RGB."""

import numpy as np

from pixel_adapt.runtime.jit import kernel


@kernel
def darken(image: np.ndarray, row_loss: np.ndarray, column_loss: np.ndarray) -> np.ndarray:
    out = np.empty_like(image)
    for row in range(len(image)):
        source, result, kept = image[row], out[row], np.float32(1) - row_loss[row]
        for x in range(len(source)):
            result[x] = np.int32(np.float32(source[x]) * (kept - column_loss[x]) + np.float32(0.5))
    return out


@kernel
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


def mix_light(image: np.ndarray, kept: np.ndarray, added: np.ndarray, color: np.ndarray) -> np.ndarray:
    """Each row keeps a share of its light, and gets a share of the color's. Light is taken as a value's square."""
    return _mix_light(image.reshape(len(image), -1), kept, added, color).reshape(image.shape)


@kernel
def _mix_light(image: np.ndarray, kept: np.ndarray, added: np.ndarray, color: np.ndarray) -> np.ndarray:
    out, stray = np.empty_like(image), np.empty(image.shape[1], np.float32)
    for x in range(len(stray)):
        stray[x] = color[x % 3] ** 2
    for row in range(len(image)):
        source, result, own, other = image[row], out[row], np.float32(kept[row]), np.float32(added[row])
        for x in range(len(source)):
            value = np.float32(source[x])
            result[x] = np.int32(
                min(np.sqrt(own * value * value + other * stray[x]) + np.float32(0.5), np.float32(255))
            )
    return out
