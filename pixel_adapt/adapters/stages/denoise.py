"""Edge-preserving denoising."""

import math
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Denoise(Stage):
    """A bilateral filter. The level is the σ of differences that it smooths, summed over the channels."""

    radius: float = setting(2, 0.5, 8)
    """Its σ in pixels. It reaches 1.5 times as far."""

    name = "denoise"
    wording = "denoising {}"
    limits = (0, 255)
    order = 90
    part = "processing"
    cost = 25
    follows_scene = True
    terms = (
        Term(
            (Parameter("level", 4, 150, (25, 60), 0.3, prior=(25, 1)),),
            level_factors=(1, 4),  # what a strong filter leaves of the noise passes for weak noise
            level_of="noise",
        ),
        Term((Parameter("radius", 0.7, 4, (1.1, 3), 0.3, prior=(2, 0.6)),)),
    )

    def details(self) -> list[str]:
        return [f"radius {self.radius:g} px"] if self.options() else []

    def reach(self, position: CropPosition) -> float:
        return math.ceil(1.5 * self.radius)

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        import cv2

        # OpenCV reads a σ of 0 as 1.
        return cv2.bilateralFilter(image, 2 * int(self.reach(position)) + 1, max(self.level, 0.01), self.radius)
