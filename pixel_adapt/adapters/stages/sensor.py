"""The noise of a raw sensor, as it looks after demosaicing, white balance, the colour matrix and the sRGB curve."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread
from pixel_adapt.io.settings import setting


@dataclass(frozen=True)
class Sensor(Stage):
    """Shot and read noise in linear light, under a Bayer mosaic. The level is a green site's σ at value 128."""

    read: float = setting(0.3, 0, 20)
    """σ of the noise that needs no light, over that of the shot noise at value 128."""
    matrix: float = setting(1.3, 1, 3)
    """The factor by which the colour matrix strengthens the sensor's colours, and so its colour noise."""
    detail: float = setting(1, 0, 2)
    """0 demosaics bilinearly. 1 adds the other colours' detail, as Malvar, He and Cutler (ICASSP 2004) do."""

    name = "sensor"
    wording = "sensor noise σ {}"
    limits = (0, 255)
    order = 80
    part = "noise"
    is_random = True
    replaces = "noise"
    cost = 9
    terms = (
        Term(
            (
                Parameter("level", 0.5, 120, (0.5, 1), 0.15),
                Parameter("read", 0.03, 5, (0.3,), 0.4, prior=(0.3, 1)),
                Parameter("matrix", 1, 3, (1.3,), 0.1, prior=(1.3, 0.3)),
                Parameter("detail", 0, 1.5, (0.8,), 0.15, log=False, prior=(0.8, 0.5)),
            )
        ),
        Term((spread(0.4, 1.2),)),
    )

    @property
    def noise_variance(self) -> float:
        return self.at(0.5).level ** 2

    def on_thumbnail(self, thumbnail: np.ndarray) -> np.ndarray:
        """The sRGB curve lowers the mean of noisy light, and clipping lifts that of black."""
        import cv2

        return cv2.LUT(thumbnail, _means_of_grays(self))

    def details(self) -> list[str]:
        wordings = {"read": "read noise ×{:g}", "matrix": "colour matrix ×{:g}", "detail": "demosaicing detail {:g}"}
        return [wordings[name].format(value) for name, value in self.options().items()]

    def reach(self, position: CropPosition) -> float:
        return 2

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        from pixel_adapt.adapters.stages.kernels.mosaic import add_mosaic_noise

        return add_mosaic_noise(image, self.level, self.read, self.matrix, self.detail, seed, position)


@lru_cache(256)
def _means_of_grays(sensor: Sensor) -> np.ndarray:
    ramp = np.arange(256, dtype=np.uint8).repeat(256 * 3).reshape(256, 256, 3)
    means = sensor(ramp, 0, CropPosition.whole(ramp)).mean(axis=1)
    shifts = np.polynomial.polynomial.polyvander(np.linspace(0, 1, 256) ** 0.5, 6)
    return np.rint(shifts @ np.linalg.lstsq(shifts, means, rcond=None)[0]).clip(0, 255).astype(np.uint8)[None]
