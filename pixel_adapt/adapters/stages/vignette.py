"""Light that falls off towards the corners. `r` is the distance from the frame's center, and 1 there."""

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term


class Vignette(Stage):
    """Values fall by the level times r²."""

    name = "vignette"
    wording = "vignetting {}"
    limits = (0, 1)
    order = 60
    is_tone = True
    terms = (Term((Parameter("level", 0, 1, (0.3,), 0.08, log=False, prior=(0, 0.6)),)),)

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.lens import darken

        rows, columns = (np.float32(self.level) * offsets**2 for offsets in position.offsets(*image.shape[:2]))
        return darken(image.reshape(len(image), -1), rows, columns.repeat(3)).reshape(image.shape)
