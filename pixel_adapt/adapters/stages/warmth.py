"""White balance."""

import math
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.stages.curve import Curve
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Warmth(Curve):
    """White balance; the level is the natural logarithm of red's gain over blue's."""

    green: float = setting(0, -2, 2)
    gain: float = setting(0, -2, 2)
    """Logarithms of green's gain, and of one on all channels."""

    name = "warmth"
    wording = "warmth {}"
    limits = (-2, 2)
    order = 120
    terms = (
        Term(
            (
                Parameter("level", -2, 2, (0.2, -0.2, 0, 0), 0.06, log=False, prior=(0, 1)),
                Parameter("green", -1, 1, (0, 0, 0.08, -0.08), 0.04, log=False, prior=(0, 0.15)),
            )
        ),
        Term((spread(0.1, 0.5),)),
    )

    def details(self) -> list[str]:
        return [f"{name} ×{math.exp(value):.2f}" for name, value in self.options().items()]

    def curve(self, values: np.ndarray) -> np.ndarray:
        return values * np.exp(self.gain + np.array([self.level / 2, self.green, -self.level / 2]))
