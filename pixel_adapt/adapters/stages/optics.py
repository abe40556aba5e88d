"""What a lens does. `r` is the distance from the frame's centre, and 1 in its corners."""

import math
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Blur(Stage):
    """Gaussian blur with mirrored borders; the level is σ in pixels."""

    corner: float = setting(0, -50, 50)
    """σ grows by this times r²."""

    name = "blur"
    wording = "blur σ {} px"
    limits = (0, 50)

    def details(self) -> list[str]:
        return [f"{self.corner:+g} in the corners"] if self.corner else []

    def reach(self, position: CropPosition) -> float:
        return math.ceil(3 * (self.level + max(self.corner, 0))) + 1

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.gaussian import blur

        return blur(image, self.level, self.corner, position)


class Vignette(Stage):
    """Values fall by the level times r²."""

    name = "vignette"
    wording = "vignetting {}"
    limits = (0, 1)

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.lens import darken

        rows, columns = (np.float32(self.level) * offsets**2 for offsets in position.offsets(*image.shape[:2]))
        return darken(image.reshape(len(image), -1), rows, columns.repeat(3)).reshape(image.shape)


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
