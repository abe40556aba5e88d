"""Sensor noise."""

from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread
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
    fine: float = setting(0, 0, 1)
    """The share of the noise that this smoothing leaves as it is."""

    name = "noise"
    wording = "noise σ {}"
    limits = (0, 255)
    order = 80
    part = "noise"
    is_random = True
    terms = (
        Term((Parameter("level", 0.5, 120, (1.5, 5, 14, 40), 0.15),), is_common=True),
        Term(
            (
                Parameter("grain", 0.3, 3, (0.45, 0.7, 0.75), 0.15, prior=(0.6, 0.7)),
                Parameter("chroma_grain", 0.3, 5, (0.5, 1.1, 1.5), 0.2, prior=(0.8, 0.8)),
            ),
            # Without a lossy codec, white noise is matched to the finest detail, of which grainy noise has little.
            level_factors=(1, 1, 4.5),
        ),
        Term(
            (
                Parameter("dark", 0.1, 5, (0.6, 1.5), 0.35, prior=(1, 0.8)),
                Parameter("bright", 0.1, 4, (1.4, 0.6), 0.3, prior=(1, 0.6)),
            )
        ),
        Term((Parameter("fine", 0.005, 0.7, (0.03, 0.15), 0.4, prior=(0.1, 1.5)),)),
        Term((Parameter("chroma", 0.03, 5, (0.6,), 0.3, prior=(1, 1)),)),
        Term((spread(0.6, 1.2),)),
    )

    @property
    def noise_variance(self) -> float:
        return self.at(0.5).level ** 2

    def on_thumbnail(self, thumbnail: np.ndarray) -> np.ndarray:
        """Clipping lifts the mean of black, and lowers that of white."""
        return _clipped_means(self)[thumbnail]

    def details(self) -> list[str]:
        wordings = {
            "dark": "×{:g} in black",
            "bright": "×{:g} in white",
            "chroma": "×{:g} in colour",
            "grain": "grain {:g} px",
            "chroma_grain": "colour grain {:g} px",
            "fine": "{:g} of it finer",
        }
        return [wordings[name].format(value) for name, value in self.options().items()]

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.noise import add_shaped_noise, add_white_noise

        if not self.options():
            return add_white_noise(image, self.level, seed, position)
        sigmas = self.level * np.array([self.dark, 1, self.bright])
        return add_shaped_noise(image, sigmas, self.chroma, (self.grain, self.chroma_grain), self.fine, seed, position)


@lru_cache(256)
def _clipped_means(noise: Noise) -> np.ndarray:
    values, draws = np.arange(256), np.array([NormalDist().inv_cdf((n + 0.5) / 32) for n in range(32)])
    sigmas = noise.level * np.sqrt(np.interp(values, [0, 128, 255], np.square([noise.dark, 1, noise.bright])))
    return np.rint((values + draws[:, None] * sigmas).clip(0, 255).mean(axis=0)).astype(np.uint8)
