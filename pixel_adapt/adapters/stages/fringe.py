"""Lateral chromatic aberration. `r` is the distance from the frame's center, and 1 in its corners."""

import math
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Fringe(Stage):
    """Lateral colour: red lands outwards by the level times r, in pixels, and blue as far inwards.

    Green, which is most of the brightness, stays where it is, and so do labels.
    """

    both: float = setting(0, -10, 10)
    """Moves red and blue outwards together."""

    name = "fringe"
    wording = "colour fringes of {} px"
    limits = (-10, 10)
    order = 10
    part = "lens"
    terms = (
        Term((Parameter("level", -6, 6, (1.5, -1.5), 0.7, log=False, prior=(0, 3)),)),
        Term((Parameter("both", -6, 6, (1, -1), 0.7, log=False, prior=(0, 1)),)),
    )

    def details(self) -> list[str]:
        return [f"red and blue {self.both:+g} together"] if self.both else []

    def reach(self, position: CropPosition) -> float:
        return math.ceil(abs(self.level) + abs(self.both)) + 1

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.lens import shift_channels

        shifts = np.array([self.both + self.level, 0, self.both - self.level], np.float32)
        rows, columns = (
            np.rint(-256 * np.outer(o, shifts)).astype(np.int32) for o in position.offsets(*image.shape[:2])
        )
        return shift_channels(image.reshape(len(image), -1), rows, columns).reshape(image.shape)
