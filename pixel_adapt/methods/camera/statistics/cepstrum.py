"""The length and direction of an image's motion blur, from the ripple that it leaves in the spectrum."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

SIDE = 64
LENGTHS = (4.5, 28)  # pixels
CUTOFF = 0.15  # cycles a pixel; above it, noise and codecs hide the ripple
SOFTNESS = 0.1  # of the choice of the deepest dip. A hard choice would jump during the search.

_WINDOW = np.outer(*[np.hanning(SIDE + 2)[1:-1]] * 2).astype(np.float32)
_FREQUENCY = np.hypot(fft.fftfreq(SIDE)[:, None], fft.rfftfreq(SIDE)).astype(np.float32)
_RING = np.rint(_FREQUENCY * SIDE).astype(int)
_BAND = _FREQUENCY * np.exp(-0.5 * (_FREQUENCY / CUTOFF) ** 2)
_LAGS = (fft.fftfreq(SIDE, 1 / SIDE) + 1j * fft.fftfreq(SIDE, 1 / SIDE)[:, None]).ravel()
_IS_PATH = (np.abs(_LAGS) >= LENGTHS[0]) & (np.abs(_LAGS) <= LENGTHS[1])
_LENGTH, _TWICE_ANGLE = np.abs(_LAGS[_IS_PATH]), 2 * np.angle(_LAGS[_IS_PATH])
_PATHS = np.column_stack([np.log(_LENGTH), np.cos(_TWICE_ANGLE), np.sin(_TWICE_ANGLE)])


def motion_path(crops: Sequence[np.ndarray]) -> np.ndarray:
    """The logarithm of its length, and the cosine and sine of twice its angle.

    The cepstrum dips there. Rows of equal rectangles can dip too, and with no such blur the result is arbitrary.
    """
    lights = (np.square(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), dtype=np.float32) for crop in crops)
    windows = (sliding_window_view(light, (SIDE, SIDE))[:: SIDE // 2, :: SIDE // 2] for light in lights)
    tiles = np.concatenate([one.reshape(-1, SIDE, SIDE) for one in windows])
    powers = np.abs(fft.rfft2((tiles - tiles.mean(axis=(1, 2), keepdims=True)) * _WINDOW)) ** 2
    contrasts = np.sqrt((powers * _FREQUENCY**2).sum(axis=(1, 2), keepdims=True))
    spectrum = np.log((powers / (contrasts + 1)).mean(axis=0) + 1e-6)
    spectrum -= (np.bincount(_RING.ravel(), spectrum.ravel()) / np.bincount(_RING.ravel()))[_RING]
    dips = -fft.irfft2(spectrum * _BAND).ravel()[_IS_PATH] * _LENGTH
    return np.average(_PATHS, 0, np.exp(dips / (np.abs(dips).max() + 1e-9) / SOFTNESS))
