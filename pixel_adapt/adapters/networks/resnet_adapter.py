"""The generator of CycleGAN and CUT as an adapter."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from pixel_adapt.adapters.networks.base import GeneratorAdapter
from pixel_adapt.adapters.networks.resnet_layout import ResnetLayout


class ResnetAdapter(GeneratorAdapter):
    kind = "resnet"

    def __init__(self, layout: ResnetLayout, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__(weights, layout.shapes())
        self.layout = layout

    def run(self, image: np.ndarray, seed: int) -> np.ndarray:
        from pixel_adapt.adapters.networks.resnet import translate

        return translate(self.layout, self.torch_weights, image, self.device)

    def describe(self) -> str:
        return f"a ResNet-{self.layout.blocks} generator with {self.weight_count:,} weights, the same on every call"

    def parameters(self) -> dict[str, Any]:
        return asdict(self.layout)

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "ResnetAdapter":
        return cls(ResnetLayout(**parameters), tensors)
