"""Fog, flare or a dirty dome: stray light in place of part of the scene's light."""

from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Veil(Stage):
    """The level is the optical depth: the scene keeps exp(-level) of its light, and stray light makes up the rest."""

    light: float = setting(0.8, 0, 1)
    """The stray light's value, from black to white."""
    slope: float = setting(0, -1, 1)
    """The depth is 1 + slope times the level at the top of the frame, and 1 - slope times it at the bottom."""
    warmth: float = setting(0, -2, 2)
    """The logarithm of the stray light's red over its blue."""

    name = "veil"
    wording = "a veil of optical depth {}"
    limits = (0, 5)
    order = 50
    is_tone = True
    terms = (
        Term(
            (
                Parameter("level", 0.003, 3.5, (0.05, 0.4, 1.3), 0.25),
                Parameter("light", 0.1, 1, (0.8,), 0.05, log=False, prior=(0.8, 0.2)),
                spread(0.25, 0.8),
            ),
            is_common=True,
        ),
        Term((Parameter("slope", -1, 1, (0.3, -0.3), 0.15, log=False, prior=(0, 0.6)),)),
        Term((Parameter("warmth", -1.5, 1.5, (0.15, -0.15), 0.08, log=False, prior=(0, 0.5)),)),
    )

    def details(self) -> list[str]:
        wordings = {"light": "brightness {:g}", "slope": "slope {:+g}", "warmth": "warmth {:g}"}
        return [wordings[name].format(value) for name, value in self.options().items()]

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.lens import mix_light

        kept = np.exp(-self.level * (1 + self.slope * position.heights(len(image))))
        stray = 255 * self.light * np.exp(self.warmth * np.array([0.5, 0, -0.5]))
        return mix_light(image, kept, 1 - kept, stray)
