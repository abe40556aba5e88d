"""Sharpening, and the halos that it leaves."""

from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.blur import Blur
from pixel_adapt.adapters.stages.search_space import Parameter, Term
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Sharpen(Stage):
    """An unsharp mask; the level is the factor on what a Gaussian blur would remove."""

    radius: float = setting(1, 0.1, 20)
    """That blur's σ in pixels."""

    name = "sharpen"
    wording = "sharpening {}"
    limits = (0, 20)
    order = 100
    part = "processing"
    terms = (
        Term(
            (
                Parameter("level", 0.08, 5, (0.5, 1, 1.2), 0.35, prior=(0.7, 0.8)),
                Parameter("radius", 0.6, 2.2, (1.1, 2, 1.7), 0.25, prior=(1.3, 0.5)),
            ),
            level_factors=(1, 1, 1.7),  # a soft lens with sharpening passes for a sharper lens
            level_of="blur",
        ),
    )

    def details(self) -> list[str]:
        return [f"radius {self.radius:g} px"] if self.options() else []

    def reach(self, position: CropPosition) -> float:
        return Blur(self.radius).reach(position)

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        import cv2

        smooth = Blur(self.radius)(image, seed, position)
        return cv2.addWeighted(image, 1 + self.level, smooth, -self.level, 0, dst=smooth)
