"""Statistics of an image that tell more about its camera than about its scene."""

import numpy as np
from scipy.fft import rfft2

from pixel_adapt.methods.camera.crops import Crops
from pixel_adapt.methods.camera.lattice import LUMA

TILE = 32
BAND_EDGES = (0.5, 1.5, 2.5, 3.5, 4.5, 6, 8, 10.5, 13, 16, 23)  # cycles per tile
CHROMA = np.array([0.5, -1, 0.5], np.float32)
CHROMA_BANDS = [1, 3, 5, 7, 8, 9]
POWER_FLOOR = 0.1  # about that of rounding to 8 bits
UNCLIPPED = (30, 225)  # mean luma at which black and white do not cut noise off

_hann = np.sin(np.pi * (np.arange(TILE, dtype=np.float32) + 0.5) / TILE) ** 2
_WINDOW = np.outer(_hann, _hann) / (_hann**2).sum()
_radius = np.hypot(np.fft.fftfreq(TILE)[:, None], np.fft.rfftfreq(TILE)).reshape(-1, 1) * TILE
_in_band = (_radius > BAND_EDGES[:-1]) & (_radius <= BAND_EDGES[1:])
_BAND_MEANS = (_in_band / _in_band.sum(axis=0)).astype(np.float32)


def signature(crops: Crops) -> np.ndarray:
    """Log spectra of an image's most detailed tiles, which show blur, and its flattest ones, which show noise."""
    rows, columns = (side // TILE for side in crops[0].shape[:2])
    pixels = np.stack(crops)[:, : rows * TILE, : columns * TILE]
    tiles = pixels.reshape(-1, TILE, columns, TILE, 3).swapaxes(1, 2).reshape(-1, 3).astype(np.float32)
    brightness, luma = _log_spectra(tiles @ LUMA)
    _, chroma = _log_spectra(tiles @ CHROMA)
    last_resort = 100 * ((brightness < UNCLIPPED[0]) | (brightness > UNCLIPPED[1]))
    return np.concatenate(
        [
            _favour_lowest(-luma[:, 2:9].mean(axis=1), share=0.05) @ luma,
            _favour_lowest(luma[:, 3:].mean(axis=1) + last_resort, share=0.05) @ luma,
            _favour_lowest(chroma[:, 3:].mean(axis=1) + last_resort, share=0.2) @ chroma[:, CHROMA_BANDS],
        ]
    )


def _log_spectra(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's mean, and its log power in each band. The window keeps low bands from leaking into high ones."""
    tiles = values.reshape(-1, TILE * TILE)
    means = tiles @ (_WINDOW / _WINDOW.sum()).ravel()
    tiles -= means[:, None]
    tiles *= _WINDOW.ravel()
    spectra = rfft2(tiles.reshape(-1, TILE, TILE)).reshape(len(tiles), -1)
    return means, np.log((spectra.real**2 + spectra.imag**2) @ _BAND_MEANS + POWER_FLOOR)


def _favour_lowest(scores: np.ndarray, share: float) -> np.ndarray:
    """Weights that fall with rank, mostly on the lowest `share` of tiles. A hard cut would jump during the search."""
    weights = np.exp(-scores.argsort(kind="stable").argsort() / (share * len(scores)))
    return weights / weights.sum()
