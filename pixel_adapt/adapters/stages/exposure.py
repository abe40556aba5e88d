"""More or less light, down to night."""

import numpy as np

from pixel_adapt.adapters.stages.curve import Curve
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread


class Exposure(Curve):
    """The level is in stops: each doubles the linear light behind the sRGB values."""

    name = "exposure"
    wording = "exposure {} stops"
    limits = (-12, 6)
    order = 70
    terms = (
        Term((Parameter("level", -10, 4, (-6, -4, -2, -1, 0.3, 1.2), 0.25, log=False), spread(0.4, 2)), is_common=True),
    )

    def curve(self, values: np.ndarray) -> np.ndarray:
        light = 2**self.level * np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
        return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
