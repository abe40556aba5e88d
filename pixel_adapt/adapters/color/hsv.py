"""Shift an image's mean saturation and value to a point drawn from the target's Gaussian."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pixel_adapt.adapters.color.base import ColorAdapter
from pixel_adapt.adapters.color.lut import ColorLut
from pixel_adapt.adapters.color.thumbnail import Thumbnail
from pixel_adapt.io.adapter_file import checked


def features(small: Thumbnail) -> np.ndarray:
    """Mean saturation and mean value."""
    return _to_hsv(small.pixels)[:, 0, 1:].mean(axis=0)


class HsvAdapter(ColorAdapter):
    kind = "hsv"

    def __init__(self, mean: np.ndarray, covariance: np.ndarray) -> None:
        self.mean, self.covariance = mean.astype(np.float32), covariance.astype(np.float32)

    def lut(self, small: Thumbnail, rng: np.random.Generator, colors: np.ndarray) -> ColorLut:
        import cv2

        aim = rng.multivariate_normal(self.mean, self.covariance, check_valid="ignore").clip(0, 1)
        hsv = _to_hsv(colors)
        # Grey has no hue, and OpenCV's 0 would turn it red as saturation rises.
        is_gray = hsv[..., 1] == 0
        for channel, shift in zip((1, 2), aim - features(small), strict=True):
            hsv[..., channel] = (hsv[..., channel] + np.float32(shift)).clip(0, 1)
        hsv[..., 1][is_gray] = 0
        return ColorLut(cv2.cvtColor(hsv.reshape(1, -1, 3), cv2.COLOR_HSV2RGB)[0].T)

    def describe(self) -> str:
        named = zip(("saturation", "value"), self.mean, np.sqrt(np.abs(self.covariance.diagonal())), strict=True)
        return "shifts each image to " + " and ".join(f"{name} {mean:.2f} ± {sigma:.2f}" for name, mean, sigma in named)

    def parameters(self) -> dict[str, Any]:
        return {}

    def tensors(self) -> dict[str, np.ndarray]:
        return {"mean": self.mean, "covariance": self.covariance}

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "HsvAdapter":
        return cls(checked(tensors, "mean", 2, limit=1), checked(tensors, "covariance", 2, 2, limit=1))


def _to_hsv(colors: np.ndarray) -> np.ndarray:
    """3×N RGB to N×1×3 HSV."""
    import cv2

    return cv2.cvtColor(cv2.transpose(colors)[None], cv2.COLOR_RGB2HSV).reshape(-1, 1, 3)
