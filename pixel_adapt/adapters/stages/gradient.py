"""Light that changes from the top of the frame to its bottom."""

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term


class Gradient(Stage):
    """The top gets the level in stops more light than the middle, and the bottom as much less."""

    name = "gradient"
    wording = "a vertical gradient of {} stops"
    limits = (-5, 5)
    order = 65
    is_tone = True
    terms = (Term((Parameter("level", -3, 3, (0.5, -0.5), 0.2, log=False, prior=(0, 1)),)),)

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.lens import mix_light

        return mix_light(image, 2 ** (self.level * position.heights(len(image))), np.zeros(len(image)), np.zeros(3))
