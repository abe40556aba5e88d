"""What a lens does."""

import numpy as np

from pixel_adapt.distortions.stage import Stage


class Blur(Stage):
    """Gaussian blur with mirrored borders; the level is σ in pixels."""

    name = "blur"
    wording = "blur σ {} px"
    limits = (0, 50)

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        import cv2

        return cv2.GaussianBlur(image, (0, 0), self.level) if self.level else image
