"""What a sensor does."""

from functools import cache
from statistics import NormalDist

import numpy as np

from pixel_adapt.distortions.stage import Stage

# Each tile has its own random stream, so a pixel's noise depends only on the seed and its position.
TILE_ROWS, TILE_COLUMNS = 128, 256


class Noise(Stage):
    """White Gaussian noise, independent in each channel; the level is σ in 8-bit levels."""

    name = "noise"
    wording = "noise σ {}"
    limits = (0, 255)

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        import cv2

        offsets = np.rint(_normal_quantiles() * np.float32(self.level)).astype(np.int16)
        noisy = np.empty_like(image)
        for top in range(0, image.shape[0], TILE_ROWS):
            for left in range(0, image.shape[1], TILE_COLUMNS):
                tile = np.s_[top : top + TILE_ROWS, left : left + TILE_COLUMNS]
                rows, columns = image[tile].shape[:2]
                bits = np.random.SFC64([top, left, seed]).random_raw(rows * TILE_COLUMNS * 3 // 4)
                draws = bits.view(np.uint16).reshape(rows, TILE_COLUMNS, 3)[:, :columns]
                cv2.add(image[tile], offsets.take(draws, mode="clip"), dst=noisy[tile], dtype=cv2.CV_8U)
        return noisy


@cache
def _normal_quantiles() -> np.ndarray:
    """The normal's value for each 16-bit draw. A look-up is several times faster than a sampler; tails end at 4.3σ."""
    inverse_cdf = NormalDist().inv_cdf
    return np.array([inverse_cdf((draw + 0.5) / 2**16) for draw in range(2**16)], np.float32)
