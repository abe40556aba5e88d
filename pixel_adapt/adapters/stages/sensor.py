"""What a sensor does."""

from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Noise(Stage):
    """Gaussian noise; the level is σ in 8-bit levels. With no option it is white, and independent in each channel."""

    dark: float = setting(1, 0, 20)
    bright: float = setting(1, 0, 20)
    """Factors on σ at values 0 and 255. The variance is linear between these and 128, as that of shot noise is."""
    chroma: float = setting(1, 0, 20)
    """A factor on the part that changes colour. 0 leaves grey noise."""
    grain: float = setting(0, 0, 8)
    chroma_grain: float = setting(0, 0, 8)
    """σ in pixels of the smoothing that demosaicing and denoising leave. It does not change the noise's own σ."""

    name = "noise"
    wording = "noise σ {}"
    limits = (0, 255)

    def details(self) -> list[str]:
        wordings = {
            "dark": "×{:g} in black",
            "bright": "×{:g} in white",
            "chroma": "×{:g} in colour",
            "grain": "grain {:g} px",
            "chroma_grain": "colour grain {:g} px",
        }
        return [wordings[name].format(value) for name, value in self.options().items()]

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.noise import add_shaped_noise, add_white_noise

        if not self.options():
            return add_white_noise(image, self.level, seed, position)
        sigmas = self.level * np.array([self.dark, 1, self.bright])
        return add_shaped_noise(image, sigmas, self.chroma, (self.grain, self.chroma_grain), seed, position)
