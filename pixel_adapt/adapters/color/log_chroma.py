"""Colours as brightness and chroma, in logarithms, where a change of exposure or white balance is a shift."""

import numpy as np

OFFSET = 0.02  # keeps the noise of dark pixels from becoming large chroma
# Rows: mean of the three logarithms, blue against red, green against the other two.
_BASIS = np.array(
    [[1 / 3, 1 / 3, 1 / 3], [-(0.5**0.5), 0, 0.5**0.5], [-(6**-0.5), 2 * 6**-0.5, -(6**-0.5)]], np.float32
)
_INVERSE = np.linalg.inv(_BASIS)


def split(colors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """3×N RGB in [0, 1] to N brightnesses and 2×N chroma."""
    coordinates = _BASIS @ np.log(colors + np.float32(OFFSET))
    return coordinates[0], coordinates[1:]


def join(brightness: np.ndarray, chromas: np.ndarray) -> np.ndarray:
    return np.exp(_INVERSE @ np.vstack([brightness, chromas]).astype(np.float32)) - np.float32(OFFSET)


def channel_gains(chroma_shift: np.ndarray) -> np.ndarray:
    """The factors on red, green and blue that shift chroma by this much."""
    return np.exp(_INVERSE[:, 1:] @ chroma_shift)
