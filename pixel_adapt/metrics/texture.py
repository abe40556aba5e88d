"""Local spectra: what blur, noise and coding do to each tile of an image."""

from collections.abc import Sequence

import numpy as np

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC, dct_matrix
from pixel_adapt.runtime.jit import kernel

TILE = 32
BAND_EDGES = (0.5, 1.5, 2.5, 3.5, 4.5, 6, 8, 10.5, 13, 16, 23)  # cycles per tile
CHROMA_BANDS = [1, 3, 5, 7, 8, 9]
POWER_FLOOR = 0.1  # about that of rounding to 8 bits
# The window keeps low bands from leaking into high ones.
_hann = np.sin(np.pi * (np.arange(TILE, dtype=np.float32) + 0.5) / TILE) ** 2
_BASIS = dct_matrix(TILE) * _hann / np.sqrt((_hann**2).mean())
_OF_CONSTANT = np.outer(*[_BASIS.sum(axis=1)[:3]] * 2)
_radius = np.hypot(*np.mgrid[:TILE, :TILE]).reshape(-1, 1) / 2
_in_band = (_radius > BAND_EDGES[:-1]) & (_radius <= BAND_EDGES[1:])
_BAND_MEANS = (_in_band / _in_band.sum(axis=0)).astype(np.float32)


def tile_planes(crops: Sequence[np.ndarray], channels: np.ndarray = RGB_TO_YCC) -> np.ndarray:
    """Channels×tiles×TILE×TILE, from each channel's weights on RGB. Each crop's tiles come in reading order."""
    counts = np.cumsum([0, *((crop.shape[0] // TILE) * (crop.shape[1] // TILE) for crop in crops)])
    planes = np.empty((len(channels), counts[-1], TILE, TILE), np.float32)
    for crop, first in zip(crops, counts, strict=False):
        _cut(np.ascontiguousarray(crop).reshape(len(crop), -1), channels, planes, first)
    return planes


@kernel
def _cut(image: np.ndarray, channels: np.ndarray, planes: np.ndarray, first: int) -> None:
    columns = image.shape[1] // (3 * TILE)
    line = np.empty(columns * TILE, np.float32)
    for y in range(len(image) // TILE * TILE):
        row = image[y]
        for channel in range(len(channels)):
            red, green, blue = channels[channel, 0], channels[channel, 1], channels[channel, 2]
            for x in range(len(line)):
                line[x] = (
                    red * np.float32(row[3 * x])
                    + green * np.float32(row[3 * x + 1])
                    + blue * np.float32(row[3 * x + 2])
                )
            for column in range(columns):
                tile_row, part = planes[channel, first + y // TILE * columns + column, y % TILE], line[column * TILE :]
                for x in range(TILE):
                    tile_row[x] = part[x]


def band_powers(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For N tiles of one channel: each one's mean, and N×bands of power. White noise has σ² in every band."""
    spectra = _BASIS @ (plane.reshape(-1, TILE) @ _BASIS.T).reshape(plane.shape)
    means = spectra[:, 0, 0] / _OF_CONSTANT[0, 0]
    spectra[:, :3, :3] -= means[:, None, None] * _OF_CONSTANT
    return means, np.square(spectra, out=spectra).reshape(len(plane), -1) @ _BAND_MEANS


def log_power(power: np.ndarray) -> np.ndarray:
    return np.log(power + POWER_FLOOR)


def steps_by_phase(plane: np.ndarray, period: int = 8) -> np.ndarray:
    """N×period: the mean size of the step to the next pixel, across and down, by its place in a block."""
    steps = np.abs(np.diff(plane, axis=1)).mean(axis=2) + np.abs(np.diff(plane, axis=2)).mean(axis=1)
    return np.stack([steps[:, phase::period].mean(axis=1) for phase in range(period)], axis=1) / 2
