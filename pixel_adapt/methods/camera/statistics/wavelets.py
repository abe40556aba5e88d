"""How much JPEG 2000 has removed from an image, read from the wavelet coefficients that it kept."""

from collections.abc import Sequence

import cv2
import numpy as np

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC

# The analysis filters of the CDF 9/7 wavelet, scaled to be nearly orthonormal
_LOW = 2**0.5 * np.array([0.026749, -0.016864, -0.078223, 0.266864, 0.602949, 0.266864, -0.078223, -0.016864, 0.026749])
_HIGH = 2**-0.5 * np.array([0.091272, -0.057544, -0.591272, 1.115087, -0.591272, -0.057544, 0.091272])
LEVELS = 3
BORDER = 2  # coefficients that see past a crop's edge
ROUNDING = 2.5  # a coefficient up to this size was 0 before the pixels were rounded


def log_loss(crops: Sequence[np.ndarray]) -> float:
    """Grows with the logarithm of the squared error. Scenes need different thresholds for one error, but agree in this.

    In photographs, the number of coefficients above a size falls about as 1 / size. The energy below the threshold is
    then in proportion to its square times the share that is kept.
    """
    sizes = np.abs(np.concatenate([band for crop in crops for band in _details(crop)]))
    kept = np.sort(sizes[sizes > ROUNDING])
    if not len(kept):
        return 0
    # Weighed by size, since clipped pixels leave many small ones.
    threshold = kept[np.searchsorted(kept.cumsum(), 0.15 * kept.sum())]
    return float(np.log(threshold**2 * (kept > 0.6 * threshold).sum() / len(sizes) + 1))


def _details(crop: np.ndarray) -> list[np.ndarray]:
    def band(plane: np.ndarray, down: int, across: int) -> np.ndarray:
        return cv2.sepFilter2D(plane, -1, (_LOW, _HIGH)[across], (_LOW, _HIGH)[down])[down::2, across::2]

    plane, bands = crop.astype(np.float32) @ RGB_TO_YCC[0], []
    for _ in range(LEVELS):
        bands += [band(plane, *phase)[BORDER:-BORDER, BORDER:-BORDER].ravel() for phase in ((0, 1), (1, 0), (1, 1))]
        plane = band(plane, 0, 0)
    return bands
