"""The trained generator as an adapter: it predicts three strengths from a thumbnail."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pixel_adapt.adapters.color.base import ColorAdapter
from pixel_adapt.adapters.color.color_gan_network import generate, layer_shapes
from pixel_adapt.adapters.color.lut import ColorLut
from pixel_adapt.adapters.color.operations import adjust
from pixel_adapt.adapters.color.thumbnail import Thumbnail
from pixel_adapt.io.adapter_file import checked


class ColorGanAdapter(ColorAdapter):
    kind = "color"

    def __init__(self, weights: Mapping[str, np.ndarray], limit: float, weakest: float, typical: np.ndarray) -> None:
        """`typical` holds the mean and the σ of the three strengths over the source."""
        self.weights, self.typical = dict(weights), typical.astype(np.float32)
        self.limit, self.weakest = limit, weakest

    def lut(self, small: Thumbnail, rng: np.random.Generator, colors: np.ndarray) -> ColorLut:
        pixels = small.lit
        alphas = rng.uniform(self.weakest, 1) * generate(self.weights, pixels, self.limit)
        return ColorLut(adjust(colors, alphas, pixels))

    def describe(self) -> str:
        named = zip(("brightness", "saturation", "contrast"), *self.typical, strict=True)
        return (
            ", ".join(f"{name} {mean:+.2f} ± {spread:.2f}" for name, mean, spread in named) + ", chosen for each image"
        )

    def parameters(self) -> dict[str, Any]:
        return {"limit": self.limit, "weakest": self.weakest}

    def tensors(self) -> dict[str, np.ndarray]:
        return self.weights | {"typical": self.typical}

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "ColorGanAdapter":
        if not (0 <= parameters["limit"] <= 1 and 0 <= parameters["weakest"] <= 1):
            raise ValueError("limit and weakest must be from 0 to 1")
        weights = {name: checked(tensors, name, *shape) for name, shape in layer_shapes(3).items()}
        return cls(weights, parameters["limit"], parameters["weakest"], checked(tensors, "typical", 2, 3))
