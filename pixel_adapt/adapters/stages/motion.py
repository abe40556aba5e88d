"""Motion blur."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Motion(Stage):
    """The mean of the light along a straight line through each pixel; the level is its length in pixels."""

    angle: float = setting(0, -180, 180)
    """Degrees from the horizontal, counterclockwise."""
    wobble: float = setting(0, 0, 180)
    """σ in degrees of the angle that each call draws. From about 60, all directions are equally likely."""

    name = "motion"
    wording = "motion blur of {} px"
    limits = (0, 100)
    order = 20
    part = "motion blur"
    is_random = True
    cost = 6
    follows_scene = True
    statistics = ("cepstrum",)
    terms = (
        Term(
            (
                Parameter("level", 1.5, 40, (8,), 0.2),
                Parameter("angle", -135, 180, (0, 45, 90, -45, 0), 10, log=False),
                Parameter("wobble", 0, 90, (12, 12, 12, 12, 70), 8, log=False),
                spread(0.25, 0.6),
            )
        ),
    )

    def details(self) -> list[str]:
        return [f"at {self.angle:g}°" + (f" ± {self.wobble:g}°" if self.wobble else "")]

    def reach(self, position: CropPosition) -> float:
        return math.ceil(self.level / 2) + 1

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.line import line_blur

        # Seeds are uniform already, and NumPy does not promise that its samplers stay as they are.
        turn = self.wobble * NormalDist().inv_cdf((seed % 2**32 + 0.5) / 2**32)
        return line_blur(image, self.level, self.angle + turn)
