"""Weaker or stronger colour, down to monochrome."""

import numpy as np

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.search_space import Parameter, Term, spread


class Chroma(Stage):
    """A factor on each pixel's difference from its own luma. 0 is monochrome."""

    name = "chroma"
    wording = "colour strength {}"
    limits = (0, 4)
    order = 110
    is_tone = True
    terms = (
        Term((Parameter("level", 0, 2.5, (0, 0.6, 1.4), 0.1, log=False, prior=(1, 1)),)),
        Term((spread(0.2, 0.4),)),
    )

    def describe(self) -> str:
        return "monochrome" if self.level == 0 and self.p == 1 else super().describe()

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        import cv2

        return cv2.transform(image, self.level * np.eye(3) + (1 - self.level) * RGB_TO_YCC[0])
