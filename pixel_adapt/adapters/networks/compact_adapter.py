"""The compact generator as an adapter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pixel_adapt.adapters.networks.base import GeneratorAdapter
from pixel_adapt.adapters.networks.compact_layout import SHAPES


class CompactAdapter(GeneratorAdapter):
    kind = "compact"

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__(weights, SHAPES)

    def run(self, image: np.ndarray, seed: int) -> np.ndarray:
        from pixel_adapt.adapters.networks.compact import translate

        return translate(self.torch_weights, image, seed, self.device)

    def describe(self) -> str:
        return f"a compact generator with {self.weight_count:,} weights, with new noise on every call"

    def parameters(self) -> dict[str, Any]:
        return {}

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "CompactAdapter":
        return cls(tensors)
