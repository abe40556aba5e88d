"""Each call matches each channel's histogram to that of one target image."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Window
from pixel_adapt.adapters.color.base import ColorAdapter
from pixel_adapt.adapters.color.lut import ColorLut
from pixel_adapt.adapters.color.thumbnail import Thumbnail
from pixel_adapt.io.adapter_file import checked

SHARES = np.linspace(0, 1, 33)
_GRAYS = np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3)


def channel_quantiles(small: Thumbnail) -> np.ndarray:
    """3×len(SHARES). Sorting first is faster than the partitions that so many quantiles need."""
    return np.quantile(np.sort(small.pixels), SHARES, axis=1).T.astype(np.float32)


class HistogramAdapter(ColorAdapter):
    kind = "histogram"

    def __init__(self, quantiles: np.ndarray) -> None:
        self.quantiles = quantiles

    def lut(self, small: Thumbnail, rng: np.random.Generator, colors: np.ndarray) -> ColorLut:
        channels = zip(colors, channel_quantiles(small), rng.choice(self.quantiles), strict=True)
        return ColorLut(np.stack([np.interp(nodes, ours, theirs) for nodes, ours, theirs in channels]))

    def _recolor(self, image: np.ndarray, window: Window, small: Thumbnail, rng: np.random.Generator) -> np.ndarray:
        """No channel depends on another, so what becomes of the greys gives the same pixels at less cost."""
        import cv2

        return cv2.LUT(image[window], super()._recolor(_GRAYS, np.s_[:, :], small, rng))

    def describe(self) -> str:
        return f"the histograms of one of {len(self.quantiles)} target images, drawn for each image"

    def parameters(self) -> dict[str, Any]:
        return {}

    def tensors(self) -> dict[str, np.ndarray]:
        return {"quantiles": self.quantiles}

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "HistogramAdapter":
        return cls(checked(tensors, "quantiles", len(tensors["quantiles"]), 3, len(SHARES), limit=1))
