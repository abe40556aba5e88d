"""The colour-space paper's change of saturation."""

import numpy as np

from pixel_adapt.adapters.color.operations import saturation
from pixel_adapt.adapters.stages.base import CropPosition, Stage


class Saturation(Stage):
    """The colour-space paper's operation; the level is its α."""

    name = "saturation"
    wording = "saturation {}"
    limits = (-1, 1)
    order = 115
    is_tone = True

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.color.lut import ColorLut, node_colors
        from pixel_adapt.adapters.color.lut_kernels import apply_lut

        return apply_lut(image, ColorLut(saturation(node_colors(), np.float32(self.level))))
