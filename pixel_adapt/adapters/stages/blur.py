"""The softness of a lens. `r` is the distance from the frame's center, and 1 in its corners."""

import math
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Blur(Stage):
    """Gaussian blur with mirrored borders; the level is σ in pixels."""

    corner: float = setting(0, -50, 50)
    """σ grows by this times r²."""

    name = "blur"
    wording = "blur σ {} px"
    limits = (0, 50)
    order = 30
    part = "lens"
    terms = (
        Term((Parameter("level", 0.3, 16, (0.5, 1, 2, 4), 0.12),), is_common=True),
        Term((Parameter("corner", 0.1, 12, (0.7, 2), 0.3, prior=(1, 1)),)),
        Term((spread(0.4, 0.8),)),
    )

    def details(self) -> list[str]:
        return [f"{self.corner:+g} in the corners"] if self.corner else []

    def reach(self, position: CropPosition) -> float:
        return math.ceil(3 * (self.level + max(self.corner, 0))) + 1

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.gaussian import blur

        return blur(image, self.level, self.corner, position)
