"""Noise that is drawn for each site of a Bayer mosaic. Only the noise is demosaiced, as the image already is."""

import cv2
import numpy as np

from pixel_adapt.adapters.srgb import from_light, to_light
from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.kernels.noise import normal_field
from pixel_adapt.runtime.jit import kernel

GAINS = np.array([1.9, 1, 1.9])  # a usual white balance; a sensor sees green best
GRAY = np.array([0.25, 0.55, 0.2])  # what the colour matrix leaves as it is
MARGIN, STRIP_PIXELS, STEPS = 2, 100_000, 2**14

_LIGHT = to_light(np.arange(256) / 255).astype(np.float32)
_VALUES = np.rint(255 * from_light(np.arange(STEPS + 1) / STEPS)).astype(np.uint8)
_SITES = np.array([[0, 1], [1, 2]])  # RGGB
# At each site, red, green and blue from: the site, its neighbours across, down and diagonal, and its Laplacian.
_OWN, _ACROSS, _DOWN = [1, 0, 0, 0, 0], [0, 0.5, 0, 0, 0.625], [0, 0, 0.5, 0, 0.625]
_AROUND, _DIAGONAL = [0, 0.25, 0.25, 0, 0.5], [0, 0, 0, 0.25, 0.75]
_DEMOSAIC = np.array(
    [[[_OWN, _AROUND, _DIAGONAL], [_ACROSS, _OWN, _DOWN]], [[_DOWN, _OWN, _ACROSS], [_DIAGONAL, _AROUND, _OWN]]]
)


def add_mosaic_noise(
    image: np.ndarray, sigma: float, read: float, matrix: float, detail: float, seed: int, position: CropPosition
) -> np.ndarray:
    (height, width), to_rgb = image.shape[:2], matrix * np.eye(3) + (1 - matrix) * GRAY
    variance = (sigma * (_LIGHT[129] - _LIGHT[127]) / 2) ** 2
    shot = np.linalg.inv(to_rgb) * GAINS[:, None] / _LIGHT[128]
    variances = variance * np.column_stack([shot, np.square(read * GAINS)])[_SITES]
    weights = to_rgb @ (_DEMOSAIC * [1, 1, 1, 1, detail])

    def by_column(table: np.ndarray) -> np.ndarray:
        """From the two columns of sites to all of the image's, on the last axis, so that loops are vectorized."""
        columns = (position.left + np.arange(width + 2 * MARGIN)) % 2
        return np.ascontiguousarray(np.moveaxis(table, 1, -1).astype(np.float32)[..., columns])

    variances, weights, noisy = by_column(variances), by_column(weights), np.empty_like(image)
    padded = cv2.copyMakeBorder(image, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REFLECT_101)
    for top in range(0, height, strip := max(16, STRIP_PIXELS // width)):
        light, row = cv2.LUT(padded[top : top + strip + 2 * MARGIN], _LIGHT), position.top + top
        (sites,) = normal_field(seed, row - MARGIN, position.left - MARGIN, 1, *light.shape[:2])
        _scale(sites, light.reshape(len(light), -1), variances, row)
        _add_demosaiced(light.reshape(len(light), -1), sites, weights, row, _VALUES, noisy[top : top + strip])
    return noisy


@kernel
def _scale(sites: np.ndarray, light: np.ndarray, variances: np.ndarray, top: int) -> None:
    for y in range(len(sites)):
        own, pixels, draws = variances[(top + y) & 1], light[y], sites[y]
        red, green, blue, dark = own[0], own[1], own[2], own[3]
        for x in range(len(draws)):
            shot = red[x] * pixels[3 * x] + green[x] * pixels[3 * x + 1] + blue[x] * pixels[3 * x + 2]
            draws[x] *= np.sqrt(shot + dark[x])


@kernel
def _add_demosaiced(
    light: np.ndarray, sites: np.ndarray, weights: np.ndarray, top: int, values: np.ndarray, out: np.ndarray
) -> None:
    width = out.shape[1]
    parts, steps = np.empty((4, width), np.float32), np.empty(width, np.int32)
    across, down, diagonal, laplacian = parts[0], parts[1], parts[2], parts[3]
    for y in range(len(out)):
        high, above, row, below, low = sites[y], sites[y + 1], sites[y + 2], sites[y + 3], sites[y + 4]
        for x in range(width):
            across[x], down[x] = row[x + 1] + row[x + 3], above[x + 2] + below[x + 2]
        for x in range(width):
            diagonal[x] = above[x + 1] + above[x + 3] + below[x + 1] + below[x + 3]
            laplacian[x] = row[x + 2] - np.float32(0.25) * (row[x] + row[x + 4] + high[x + 2] + low[x + 2])
        for channel in range(3):
            own, pixels = weights[(top + y) & 1, channel], light[y + MARGIN, 3 * MARGIN + channel :]
            a, b, c, d, e, result = own[0], own[1], own[2], own[3], own[4], out[y].reshape(-1)[channel:]
            for x in range(width):
                noise = a[x] * row[x + 2] + b[x] * across[x] + c[x] * down[x] + d[x] * diagonal[x] + e[x] * laplacian[x]
                step = np.int32((pixels[3 * x] + noise) * np.float32(STEPS) + np.float32(0.5))
                steps[x] = min(max(step, np.int32(0)), np.int32(STEPS))
            for x in range(width):
                result[3 * x] = values[np.uint32(steps[x])]
