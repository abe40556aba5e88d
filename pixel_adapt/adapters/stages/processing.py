"""What a camera's processing does."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.color.operations import saturation
from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.optics import Blur
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Sharpen(Stage):
    """An unsharp mask; the level is the factor on what a Gaussian blur would remove."""

    radius: float = setting(1, 0.1, 20)
    """That blur's σ in pixels."""

    name = "sharpen"
    wording = "sharpening {}"
    limits = (0, 20)

    def details(self) -> list[str]:
        return [f"radius {self.radius:g} px"] if self.options() else []

    def reach(self, position: CropPosition) -> float:
        return Blur(self.radius).reach(position)

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        import cv2

        smooth = Blur(self.radius)(image, seed, position)
        return cv2.addWeighted(image, 1 + self.level, smooth, -self.level, 0, dst=smooth)


class Curve(Stage):
    """A stage that maps each channel on its own."""

    @abstractmethod
    def curve(self, values: np.ndarray) -> np.ndarray:
        """From N×3 values in [0, 1]."""

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        import cv2

        curves = self.curve(np.arange(256)[:, None].repeat(3, axis=1) / 255)
        return cv2.LUT(image, np.rint(curves.clip(0, 1) * 255).astype(np.uint8)[None])


@dataclass(frozen=True)
class Warmth(Curve):
    """White balance; the level is the natural logarithm of red's gain over blue's."""

    green: float = setting(0, -2, 2)
    gain: float = setting(0, -2, 2)
    """Logarithms of green's gain, and of one on all channels."""

    name = "warmth"
    wording = "warmth {}"
    limits = (-2, 2)

    def details(self) -> list[str]:
        return [f"{name} ×{math.exp(value):.2f}" for name, value in self.options().items()]

    def curve(self, values: np.ndarray) -> np.ndarray:
        return values * np.exp(self.gain + np.array([self.level / 2, self.green, -self.level / 2]))


class Gamma(Curve):
    """A power on values in [0, 1]; above 1 darkens."""

    name = "gamma"
    wording = "gamma {}"
    limits = (0.1, 10)

    def curve(self, values: np.ndarray) -> np.ndarray:
        return values**self.level


class Saturation(Stage):
    """The colour-space paper's operation; the level is its α."""

    name = "saturation"
    wording = "saturation {}"
    limits = (-1, 1)

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.color.lut import ColorLut, node_colors
        from pixel_adapt.adapters.color.lut_kernels import apply_lut

        return apply_lut(image, ColorLut(saturation(node_colors(), np.float32(self.level))))


class Scale(Stage):
    """Resizes by the level, for the stages that follow. The chain restores the size at its end."""

    name = "scale"
    wording = "at {} of the size"
    limits = (0.01, 2)

    def reach(self, position: CropPosition) -> float:
        return math.inf

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        return resized(image, *(max(1, round(side * self.level)) for side in image.shape[:2]))


def resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Down as Detectron2 resizes. Up with a sharper filter, since a network will resize the result again."""
    from PIL import Image

    if image.shape[:2] == (height, width):
        return image
    how = Image.Resampling.BICUBIC if height > len(image) else Image.Resampling.BILINEAR
    return np.array(Image.fromarray(image).resize((width, height), how))
