"""The colour transform and the block DCT of JPEG."""

import numpy as np

RGB_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]], np.float32)


def dct_matrix(size: int) -> np.ndarray:
    """The orthonormal DCT-II, one frequency to a row."""
    frequency, position = np.mgrid[:size, :size]
    scale = np.sqrt(np.where(frequency, 2, 1) / size)
    return (scale * np.cos(np.pi * (position + 0.5) * frequency / size)).astype(np.float32)


BLOCK_DCT = np.kron(dct_matrix(8), dct_matrix(8))  # of a flattened 8×8 block, one frequency to a row
