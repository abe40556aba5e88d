"""A colour change as a 3D lookup table (LUT)."""

from dataclasses import dataclass
from functools import cache

import numpy as np

NODES = 33


@cache
def node_colors() -> np.ndarray:
    """The colours at which a LUT is tabulated: 3×NODES³, red changing fastest, as in a .cube file."""
    return np.ascontiguousarray(np.indices((NODES,) * 3, np.float32).reshape(3, -1)[::-1]) / np.float32(NODES - 1)


@dataclass(frozen=True)
class ColorLut:
    table: np.ndarray
    """What each of `node_colours` becomes."""
    illumination: np.ndarray | None = None
    """Gains in [0, 2) on a coarse grid, stretched over the frame and applied after the table."""
