"""The compact generator as an adapter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pixel_adapt.generators.adapter import GeneratorAdapter, Shapes

LEVELS = 3  # of the pyramid, above its coarsest plane
CELL = 4  # the control network has one position for each CELL×CELL pixels
# Each band's local power, for luma and for chroma; the three coarse values; the finest luma band itself.
FEATURES = 2 * LEVELS + 3 + CELL**2
# A gain and a noise level for each of those bands; a pattern to add to the finest.
CONTROLS = 4 * LEVELS + CELL**2
WIDTHS = (24, 16)

SHAPES: Shapes = {
    "blur": (1,),
    "weight0": (WIDTHS[0], FEATURES, 1, 1),
    "bias0": (WIDTHS[0],),
    "weight1": (WIDTHS[1], WIDTHS[0], 3, 3),
    "bias1": (WIDTHS[1],),
    "weight2": (CONTROLS, WIDTHS[1], 1, 1),
    "bias2": (CONTROLS,),
    "steps": (2, 64),
}


class CompactAdapter(GeneratorAdapter):
    kind = "compact"

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__(weights, SHAPES)

    def run(self, image: np.ndarray, seed: int) -> np.ndarray:
        from pixel_adapt.methods.compact.network import translate

        return translate(self.torch_weights, image, seed, self.device)

    def describe(self) -> str:
        return f"a compact generator with {self.weight_count:,} weights, with new noise on every call"

    def parameters(self) -> dict[str, Any]:
        return {}

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "CompactAdapter":
        return cls(tensors)
