"""How closely adapted images imitate a camera. It needs paired images, so no fit may use it.

Each 64x64 tile is reduced to its local spectrum: the log energy of 8x8 DCT bands in Y, Cb and Cr,
on and off the block grid. Two draws of the same noise therefore agree, while wrong blur, noise
colour or blocking do not.
"""

from itertools import pairwise

import numpy as np
from scipy.fft import dctn

TILE = 64
RGB_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])
BAND_EDGES = (0, 1.5, 2.5, 3.5, 5, 7, 10)


def _band_weights() -> np.ndarray:
    radius = np.hypot(*np.divmod(np.arange(64), 8))
    bands = [(radius > low) & (radius <= high) for low, high in pairwise(BAND_EDGES)]
    return np.stack([band / band.sum() for band in bands], axis=1)


def local_spectra(image: np.ndarray) -> np.ndarray:
    """Log band energies of an HxWx3 RGB image: (2 grids, tile rows, tile columns, 3, bands)."""
    ycc = image @ RGB_TO_YCC.T
    rows, columns = (image.shape[0] - 4) // TILE, (image.shape[1] - 4) // TILE
    grids = []
    for shift in (0, 4):
        crop = ycc[shift : shift + rows * TILE, shift : shift + columns * TILE]
        blocks = crop.reshape(rows, TILE // 8, 8, columns, TILE // 8, 8, 3)
        energy = (dctn(blocks, axes=(2, 5), norm="ortho") ** 2).mean(axis=(1, 4))
        energy = energy.transpose(0, 2, 4, 1, 3).reshape(rows, columns, 3, 64)
        grids.append(np.log1p(energy @ _band_weights()))
    return np.stack(grids)


def distance(first: list[np.ndarray], second: list[np.ndarray]) -> float:
    gaps = [np.abs(local_spectra(a) - local_spectra(b)).mean() for a, b in zip(first, second, strict=True)]
    return float(np.mean(gaps))


def fidelity(
    pristine: list[np.ndarray],
    adapted: list[np.ndarray],
    true: list[np.ndarray],
    true_again: list[np.ndarray] | None = None,
) -> float:
    """The share of the pristine-to-true distance removed: 0 is doing nothing, 1 is the camera's own repeatability.

    The lists hold the same scenes, which the adapter was not fitted on. `true_again` has other noise than `true`.
    """
    floor = distance(true_again, true) if true_again else 0.0
    return 1 - (distance(adapted, true) - floor) / (distance(pristine, true) - floor)
