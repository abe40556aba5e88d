"""What a camera's colour processing does."""

import numpy as np

from pixel_adapt.color.operations import saturation
from pixel_adapt.distortions.stage import Stage

_LEVELS = np.arange(256)[:, None] / 255


class Warmth(Stage):
    """White balance; the level is the natural logarithm of red's gain over blue's."""

    name = "warmth"
    wording = "warmth {}"
    limits = (-2, 2)

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        return _through_curves(image, _LEVELS * np.exp(self.level * np.array([0.5, 0, -0.5])))


class Gamma(Stage):
    """A power on values in [0, 1]; above 1 darkens."""

    name = "gamma"
    wording = "gamma {}"
    limits = (0.1, 10)

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        return _through_curves(image, _LEVELS.repeat(3, axis=1) ** self.level)


class Saturation(Stage):
    """The colour-space paper's operation; the level is its α."""

    name = "saturation"
    wording = "saturation {}"
    limits = (-1, 1)

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        from pixel_adapt.color.look import Look, node_colours
        from pixel_adapt.color.lookup import apply_look

        return apply_look(image, Look(saturation(node_colours(), np.float32(self.level))))


def _through_curves(image: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """`curves` is 256×3, in [0, 1]."""
    import cv2

    return cv2.LUT(image, np.rint(curves.clip(0, 1) * 255).astype(np.uint8)[None])
