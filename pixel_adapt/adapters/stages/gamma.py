"""A camera's tone curve."""

import numpy as np

from pixel_adapt.adapters.stages.curve import Curve
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread


class Gamma(Curve):
    """A power on values in [0, 1]; above 1 darkens."""

    name = "gamma"
    wording = "gamma {}"
    limits = (0.1, 10)
    order = 40
    terms = (Term((Parameter("level", 0.3, 3.5, (0.75, 1.3), 0.1, prior=(1, 0.5)),)), Term((spread(0.15, 0.4),)))

    def curve(self, values: np.ndarray) -> np.ndarray:
        return values**self.level
