"""Compiled passes for noise. A value's draw depends only on the seed and its position in the frame."""

from functools import cache
from statistics import NormalDist

import cv2
import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.kernels.gaussian import gaussian_taps
from pixel_adapt.io.digests import seed_for
from pixel_adapt.runtime.jit import kernel

DRAW_BITS = 14  # a table of this size stays in the first cache; its tails end at 4σ
ORIGIN = 64  # keeps positions in the margin around a frame positive
STRIP_VALUES = 200_000


@cache
def normal_quantiles() -> np.ndarray:
    """The normal's value for each draw. A look-up is several times faster than a sampler."""
    inverse_cdf = NormalDist().inv_cdf
    return np.array([inverse_cdf((draw + 0.5) / 2**DRAW_BITS) for draw in range(2**DRAW_BITS)], np.float32)


def add_white_noise(image: np.ndarray, sigma: float, seed: int, position: CropPosition) -> np.ndarray:
    offsets = np.rint(normal_quantiles() * np.float32(sigma)).astype(np.int16)
    return _add_white(image.reshape(len(image), -1), offsets, np.uint64(seed), *position[:2]).reshape(image.shape)


def add_shaped_noise(
    image: np.ndarray,
    sigmas: np.ndarray,
    chroma: float,
    grains: tuple[float, float],
    fine: float,
    seed: int,
    position: CropPosition,
) -> np.ndarray:
    """`sigmas` hold at values 0, 128 and 255, and `grains` for luma and chroma."""
    kernels = [np.concatenate([taps[:0:-1], taps]).astype(np.float32) for taps in map(gaussian_taps, grains)]
    luma_kernel, chroma_kernel = (weights / np.linalg.norm(weights) for weights in kernels)
    margin, (height, width) = max(map(len, kernels)) // 2, image.shape[:2]
    noisy, variances = np.empty_like(image), np.square(sigmas).astype(np.float32)
    strip = max(8 * margin, STRIP_VALUES // width)
    for top in range(0, height, strip):
        planes = np.empty((3, min(strip, height - top) + 2 * margin, width + 2 * margin), np.float32)
        _luma_and_chroma(
            planes, normal_quantiles(), np.uint64(seed), position.top + top - margin, position.left - margin
        )
        for plane, weights, grain in zip(
            planes, (luma_kernel, *[chroma_kernel] * 2), (*grains, grains[1]), strict=True
        ):
            if grain and fine:
                # The sum of the smoothing and of no smoothing, scaled to keep σ
                scale = ((1 - fine) ** 2 + fine**2 + 2 * fine * (1 - fine) * float(weights.max()) ** 2) ** -0.5
                smooth = cv2.sepFilter2D(plane, -1, weights, weights)
                cv2.addWeighted(smooth, scale * (1 - fine), plane, scale * fine, 0, dst=plane)
            elif grain:
                cv2.sepFilter2D(plane, -1, weights, weights, dst=plane)
        rows = np.s_[top : top + strip]
        _add_shaped(image[rows].reshape(-1, 3 * width), planes, margin, np.float32(chroma), variances, noisy[rows])
    return noisy


def normal_field(seed: int, top: int, left: int, planes: int, height: int, width: int) -> np.ndarray:
    """Standard normal values for a piece of a frame."""
    field = np.empty((planes, height, width), np.float32)
    for number, plane in enumerate(field):
        _fill(plane, normal_quantiles(), np.uint64(seed_for(seed, number)), top, left)
    return field


@kernel
def _fill(plane: np.ndarray, table: np.ndarray, seed: np.uint64, top: int, left: int) -> None:
    buffer = np.empty(plane.shape[1] + 8, np.float32)
    for row in range(len(plane)):
        result, draws = plane[row], _draw_row(table, seed, top + row, left, buffer)
        for x in range(len(result)):
            result[x] = draws[x]


@kernel
def _draw_row(table: np.ndarray, seed: np.uint64, row: int, first: int, buffer: np.ndarray) -> np.ndarray:
    """The table's values for positions `first`… of a row, as a view of `buffer`, which must be 8 longer than needed.

    SplitMix64 gives four draws for each count.
    """
    counts = (np.uint64(row + ORIGIN) << np.uint64(32)) + np.uint64((first + 3 * ORIGIN) >> 2)
    state, mask = seed + counts * np.uint64(0x9E3779B97F4A7C15), np.uint64(2**DRAW_BITS - 1)
    for group in range(len(buffer) // 4):
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        for part in range(4):
            buffer[np.uint64(4 * group + part)] = table[(bits >> np.uint64(16 * part)) & mask]
        state += np.uint64(0x9E3779B97F4A7C15)
    return buffer[first & 3 :]


@kernel
def _add_white(image: np.ndarray, offsets: np.ndarray, seed: np.uint64, top: int, left: int) -> np.ndarray:
    out, buffer = np.empty_like(image), np.empty(image.shape[1] + 8, np.int16)
    for row in range(len(image)):
        source, result, draws = image[row], out[row], _draw_row(offsets, seed, top + row, 3 * left, buffer)
        for x in range(len(source)):
            result[x] = min(max(np.int16(source[x] + draws[x]), np.int16(0)), np.int16(255))
    return out


@kernel
def _luma_and_chroma(planes: np.ndarray, table: np.ndarray, seed: np.uint64, top: int, left: int) -> None:
    """White RGB noise as its luma, red less luma, and blue less luma."""
    buffer = np.empty(3 * planes.shape[2] + 8, np.float32)
    for row in range(planes.shape[1]):
        draws = _draw_row(table, seed, top + row, 3 * left, buffer)
        luma, red, blue = planes[0, row], planes[1, row], planes[2, row]
        for x in range(len(luma)):
            r, g, b = draws[3 * x], draws[3 * x + 1], draws[3 * x + 2]
            luma[x] = y = np.float32(0.299) * r + np.float32(0.587) * g + np.float32(0.114) * b
            red[x], blue[x] = r - y, b - y


@kernel
def _add_shaped(
    image: np.ndarray, planes: np.ndarray, margin: int, chroma: np.float32, variances: np.ndarray, out: np.ndarray
) -> None:
    noise, zero = np.empty(image.shape[1], np.float32), np.float32(0)
    middle, below = variances[1], (variances[1] - variances[0]) / np.float32(128)
    above = (variances[2] - variances[1]) / np.float32(127)
    for row in range(len(image)):
        at = row + margin
        luma, red, blue = planes[0, at, margin:], planes[1, at, margin:], planes[2, at, margin:]
        for x in range(len(noise) // 3):
            r, b = chroma * red[x], chroma * blue[x]
            noise[3 * x] = luma[x] + r
            noise[3 * x + 1] = luma[x] - np.float32(0.299 / 0.587) * r - np.float32(0.114 / 0.587) * b
            noise[3 * x + 2] = luma[x] + b
        source, result = image[row], out[row].reshape(-1)
        for x in range(len(noise)):
            value = np.float32(source[x])
            away = value - np.float32(128)
            variance = max(middle + away * (above if away > zero else below), zero)
            noisy = np.int32(value + np.sqrt(variance) * noise[x] + np.float32(0.5))
            result[x] = min(max(noisy, np.int32(0)), np.int32(255))
